"""The report's content, as one HTML page, one Markdown page, and a file for each table and chart."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..plots.charts import Chart, draw
from ..plots.pages import templates
from .commands import Command
from .latex import to_latex
from .leads import Lead
from .paper_commands import PaperCommands
from .run_links import Step
from .tables import Table, markdown_text, to_csv, to_markdown


@dataclass(frozen=True)
class Row:
    """What the page adds to a row of the ranking. Its name and marks leave out what its block says."""

    block: str
    name: str
    marks: str
    leads: bool
    """Whether it is first, or tied with the first."""
    links: Sequence[Step]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    people: int
    extent: str
    lead: Lead
    ranking: Table
    rows: Sequence[Row]
    paper: Table | None
    details: Sequence[Table]
    charts: Sequence[Chart]
    points: Mapping[str, Table]
    """The tables that stand beside charts, by the charts' names. They have a row for each series."""
    thresholds: Table | None = None


@dataclass(frozen=True)
class Document:
    sections: Sequence[Section]
    paper: Table | None
    """The one that holds several benchmarks."""
    paper_commands: PaperCommands | None
    other_rate: Command
    """It gives thresholds for another rate of false alarms."""
    missing: Table
    citations: Sequence[str]


def render(document: Document) -> dict[str, str | bytes]:
    """Every file's content, by its path in the report's folder."""
    files: dict[str, str | bytes] = {}
    sections = document.sections
    drawings = {chart.name: draw(chart) for section in sections for chart in section.charts}
    for name, drawing in drawings.items():
        files |= {f"figures/{name}.svg": drawing.svg, f"figures/{name}.pdf": drawing.pdf}
    tables = [
        table
        for section in sections
        for table in (
            section.ranking,
            section.paper,
            section.thresholds,
            *section.points.values(),
            *section.details,
        )
    ]
    for table in (*tables, document.paper, document.missing):
        if table and table.rows:
            files |= {f"tables/{table.name}.csv": to_csv(table), f"tables/{table.name}.tex": to_latex(table)}
    for name, escape in (("index.html", True), ("leaderboard.md", False)):
        environment = templates(__package__, escape=escape)
        environment.filters |= {"text": markdown_text, "table": to_markdown, "embedded": _embedded}
        page = environment.get_template(f"{name}.jinja")
        files[name] = page.render(vars(document), drawings=drawings)
    return files


def _embedded(svg: str) -> str:
    return f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
