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
_LINES_AROUND_AN_APPENDIX = 4


def latex_text(text: str) -> str:
    # TeX would join two hyphens into a dash.
    return "{}".join(part.translate(_ESCAPES) for part in re.split(r"(?<=-)(?=-)", one_line(text)))


def to_latex(table: Table) -> str:
    """A float that shrinks to the text's width if it must; several, if one would not fit on a page."""
    parts: list[list[list[str]]] = [[]]
    lines = 0
    for row in table.cells:
        if (lines := lines + _height(row)) > _LINES_IN_A_FLOAT and parts[-1]:
            parts.append([])
            lines = _height(row)
        parts[-1].append(row)
    bodies = [_tabular(table, rows) for rows in parts]
    if notes := latex_text(" ".join(table.notes)):
        bodies[-1].append(rf"\parbox{{\wd0}}{{\footnotesize\raggedright {notes}}}")
    for appendix in table.appendices:
        height = _LINES_AROUND_AN_APPENDIX + sum(map(_height, appendix.cells))
        if (lines := lines + height) > _LINES_IN_A_FLOAT:
            bodies.append([])
            lines = height
        title = rf"\par\medskip\footnotesize {latex_text(appendix.title)}:\par"
        bodies[-1] += [title, *_tabular(appendix, appendix.cells)]
    floats = [_float(table, body, number == 0) for number, body in enumerate(bodies)]
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx}", *floats, ""])


def _height(row: Sequence[str]) -> int:
    return 1 + max(map(len, row)) // _LETTERS_IN_A_LINE


def _float(table: Table, body: Sequence[str], first: bool) -> str:
    lines = [
        r"\begin{table*}[tp]",
        r"\centering\small",
        rf"\caption{{{latex_text(table.title)}{'' if first else ', continued'}.}}",
        rf"\label{{tab:{table.name}}}" if first else "",
        *body,
        r"\end{table*}",
    ]
    return "\n".join(filter(None, lines))


def _tabular(table: Table, rows: Sequence[Sequence[str]]) -> list[str]:
    columns = table.columns
    layout = "".join("l" if column in table.prose else "r" for column in columns)
    header, *body = (" & ".join(map(_cell, row)) + r" \\" for row in [map(table.heading, columns), *rows])
    return [
        r"\smallskip",
        r"\sbox0{\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{layout}}}",
        r"\toprule",
        *_upper_header(table),
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}}\usebox0\par\smallskip",
    ]


def _upper_header(table: Table) -> list[str]:
    if not table.groups:
        return []
    cells, rules, last = [], [], 0
    for heading, count in table.spans(table.columns):
        cells.append(rf"\multicolumn{{{count}}}{{c}}{{{latex_text(heading)}}}")
        if heading:
            rules.append(rf"\cmidrule(lr){{{last + 1}-{last + count}}}")
        last += count
    return [" & ".join(cells) + r" \\", " ".join(rules)]


def _cell(text: str) -> str:
    if len(text) <= _LETTERS_IN_A_LINE:
        return latex_text(text)
    # A word that is longer than the line may break anywhere.
    pieces = re.sub(r"\S{30}(?=\S)", "\\g<0>\0", one_line(text)).split("\0")
    breakable = r"\allowbreak{}".join(map(latex_text, pieces))
    return rf"\parbox[t]{{6.4cm}}{{\raggedright {breakable}\strut}}"
