import re
import shutil
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from bench import InputError
from bench.report.privacy import without_folders

NAMES = ["<script>", "=1+1", "a_b&%", "_$x^2$ | [a](b) \\end"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.links = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for key, value in attrs if key in ("src", "href")]

    def handle_data(self, data):
        self.text.append(data)


def add_odd_names(results):
    for noise, name in enumerate(NAMES):
        shape = {"names": NAMES, "folds": 1}
        results.add(
            name,
            noise=noise,
            task="frame_identification",
            dataset="../<b>",
            settings={name: name},
            shape=shape,
        )
    results.add(NAMES[0], status="failed", reason="</td>\n<script>")


def test_users_text_stays_text(results):
    add_odd_names(results)
    report = results.report()
    page = Page(report.html)
    assert not page.tags & {"script", "b"}
    assert set(NAMES) <= set(page.text)
    assert all(link.startswith(("data:", "#")) for link in page.links)

    assert "<script>" not in report.markdown
    assert r"| \_\$x^2\$ \| \[a\](b) \\end |" in report.markdown
    assert "| a_b&amp;% |" in report.markdown

    guarded = {"<script>", "'=1+1", *NAMES[2:]}
    assert {row["run"] for row in report.table("leaderboard")} == guarded
    assert {row["person"] for row in report.table("people")} >= guarded

    (latex,) = report.folder.glob("tables/*people.tex")
    assert "\n" + r"a\_b\&\% &" in latex.read_text()
    assert r"\textless{}script\textgreater{}" in latex.read_text()
    assert set(NAMES) <= set(ElementTree.fromstring(report.chart("people")).itertext())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles(results, no_charts):
    add_odd_names(results)
    results.add_lfw(shape={"folds": 2})
    folder = results.report().folder
    tables = "".join(rf"\input{{tables/{path.name}}}\clearpage" for path in folder.glob("tables/*.tex"))
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}"
    (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}{tables}\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-1000:]


def test_no_folder_of_the_machine_is_shown(results, no_charts):
    data = {"root": "/home/secret/My Data (1)/faces", "manifest": "/home/secret/list.csv"}
    results.add(settings={"weights": "/home/secret/a/net.bin"}, dataset_settings=data)
    results.add(settings={"weights": r"C:\Users\secret\net.bin"}, notes=["Read /srv/secret/x.jpg twice."])
    results.add(
        "other", status="failed", reason=f"{data['root']}/Ann/1.jpg: truncated", dataset_settings=data
    )
    report = results.report()
    assert [path.name for path in report.folder.rglob("*.*") if "secret" in path.read_text("utf-8")] == []
    assert report.table("missing")[0]["reason"] == "…/faces/Ann/1.jpg: truncated"
    assert len({row["run"] for row in report.table("leaderboard")}) == 2


@pytest.mark.parametrize(
    "text", ["Sadie_Frost/1, Ann/2/3", "V1/MKL", "1 / 2 / 3", "https://a.org/b/c", "</td></tr>"]
)
def test_what_is_no_path_is_kept(text):
    assert without_folders(text) == text


def test_a_new_report_replaces_the_old_and_nothing_else(results, no_charts):
    old = results.add(dataset="old")
    folder = results.report().folder
    (folder / "tables" / "mine.tex").write_text("mine")
    shutil.rmtree(old)
    results.add(dataset="new")
    results.report()
    assert not list(folder.rglob("old-*"))
    assert (folder / "tables" / "mine.tex").read_text() == "mine"


def test_someone_elses_page_is_not_overwritten(results, no_charts, tmp_path):
    results.add()
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match=re.escape("index.html: the report would overwrite")):
        results.report(out=tmp_path)
    with pytest.raises(InputError, match="cannot write the report"):
        results.report(out=tmp_path / "index.html")
    assert (tmp_path / "index.html").read_text() == "mine"


def test_the_same_runs_give_the_same_bytes(results):
    results.add(task="watchlist", shape={"strangers": 10})
    assert results.report().html == results.report().html
