"""Telling when two spellings are one person's name, and when a name names nobody."""

import re
import unicodedata
from contextlib import suppress

# Letters that Unicode does not take apart into a base and an accent.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
_PLACEHOLDER = re.compile(r"(?i:unknown|unlabell?ed|none|null|#?n/a|#\w+[!?])|nan|NaN|-+")


def plain_name(name: str) -> str:
    """A name without its case, accents, separators and leading zeros."""
    with suppress(UnicodeError):
        name = name.encode("cp1252").decode()  # UTF-8 that was once read as Windows text: `JosÃ©`.
    letters = unicodedata.normalize("NFKD", name).casefold().translate(_PLAIN)
    # Marks outside this range, as in Devanagari or kana, make other letters.
    letters = re.sub(r"[\u0300-\u036f]|(?<=[0-9])\.0+$", "", letters)
    letters = re.sub(r"[0-9]+", lambda number: f"{number[0].lstrip('0')}#", letters)
    return "".join(c for c in letters if c == "#" or unicodedata.category(c)[0] in "LMN") or name


def is_placeholder(name: str) -> bool:
    return _PLACEHOLDER.fullmatch(name) is not None


def name_fault(name: str) -> str | None:
    """Why this name may stand for several people; `None` if it is sound."""
    if is_placeholder(name):
        return (
            "this is a placeholder and not a name, so several people would count as one. Give each a name, "
            "or take them out"
        )
    if "?" in name or "\ufffd" in name:
        return "an encoding has lost some of its letters, so people may have merged. Save the names as UTF-8"
    if re.fullmatch(r"[0-9][.,][0-9]+E\+[0-9]+", name):
        return "a spreadsheet has rounded this number, so people may have merged. Save the column as text"
    return None


def composed(name: str) -> str:
    """One spelling for accents: macOS stores `é` as two characters, and other systems as one."""
    return unicodedata.normalize("NFC", name)
