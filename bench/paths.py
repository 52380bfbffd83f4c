"""Paths as users type them."""

import os
from pathlib import Path


def user_path(value: str | Path) -> Path:
    """The absolute path, with `~` expanded, since workers may start in another folder. Links are kept."""
    return Path(os.path.abspath(os.path.expanduser(str(value))))  # A folder named 2024 arrives as a number.
