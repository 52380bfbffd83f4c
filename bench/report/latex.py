"""A table as LaTeX. Users' text stays text."""

import re
from collections.abc import Sequence

from ..plots.canvas import one_line
from .tables import Table

_SYMBOLS = re.findall(
    r"(\S) (\w+)",
    "α alpha β beta γ gamma δ delta ε varepsilon θ theta λ lambda μ mu π pi ρ rho σ sigma τ tau φ varphi "
    "χ chi ω omega Δ Delta Σ Sigma ± pm × times ≤ leq ≥ geq ≈ approx → rightarrow",
)
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {sign: f"$\\{name}$" for sign, name in _SYMBOLS}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "−": "$-$",
        "–": "--",
        "²": "$^2$",
        "…": r"\dots{}",
        "“": "``",
        "”": "''",
    }
)
_LETTERS_IN_A_LINE = 38
_LINES_IN_A_FLOAT = 36


def latex_text(text: str) -> str:
    # TeX would join two hyphens into a dash.
    return "{}".join(part.translate(_ESCAPES) for part in re.split(r"(?<=-)(?=-)", one_line(text)))


def to_latex(table: Table) -> str:
    """A float that shrinks to the text's width if it must; several, if one would not fit on a page."""
    parts: list[list[list[str]]] = [[]]
    lines = 0
    for row in table.cells:
        height = 1 + max(map(len, row)) // _LETTERS_IN_A_LINE
        if (lines := lines + height) > _LINES_IN_A_FLOAT and parts[-1]:
            parts.append([])
            lines = height
        parts[-1].append(row)
    floats = [_float(table, rows, number == 0, number == len(parts) - 1) for number, rows in enumerate(parts)]
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx}", *floats, ""])


def _float(table: Table, rows: Sequence[Sequence[str]], first: bool, last: bool) -> str:
    columns = table.columns
    layout = "".join("l" if column in table.prose else "r" for column in columns)
    header, *body = (" & ".join(map(_cell, row)) + r" \\" for row in [columns, *rows])
    notes = latex_text(" ".join(table.notes)) if last else ""
    lines = [
        r"\begin{table*}[tp]",
        r"\centering\small",
        rf"\caption{{{latex_text(table.title)}{'' if first else ', continued'}.}}",
        rf"\label{{tab:{table.name}}}" if first else "",
        r"\smallskip",
        r"\sbox0{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}}\usebox0\par\smallskip",
        rf"\parbox{{\wd0}}{{\footnotesize\raggedright {notes}}}" if notes else "",
        r"\end{table*}",
    ]
    return "\n".join(filter(None, lines))


def _cell(text: str) -> str:
    if len(text) <= _LETTERS_IN_A_LINE:
        return latex_text(text)
    # A word that is longer than the line may break anywhere.
    pieces = re.sub(r"\S{30}(?=\S)", "\\g<0>\0", one_line(text)).split("\0")
    breakable = r"\allowbreak{}".join(map(latex_text, pieces))
    return rf"\parbox[t]{{6.4cm}}{{\raggedright {breakable}\strut}}"
