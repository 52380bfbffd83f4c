import re
import shutil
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


@pytest.mark.slow
def test_users_text_stays_text(results):
    add_odd_names(results)
    report = results.report()
    page = Page(report.html)
    assert not page.tags & {"script", "b"}
    assert set(NAMES) <= set(page.text)
    assert all(link.startswith(("data:", "#", "tables/", "figures/", "../runs/")) for link in page.links)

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


def test_no_folder_of_the_machine_is_shown(results, no_charts):
    data = {"root": "/home/secret/My Data (1)/faces", "manifest": "/home/secret/list.csv"}
    command = "vfbench method.weights=/home/secret/a/net.bin 'dataset.root=my secret' seed=1"
    results.add(settings={"weights": "/home/secret/a/net.bin"}, dataset_settings=data, command=command)
    results.add("relative", settings={"model": "secret/b.onnx"}, command="vfbench method.model=secret/b.onnx")
    results.add("imported", command="vfbench import-scores 'a secret/b c.csv' name=x")
    results.add(settings={"weights": r"C:\Users\secret\net.bin"}, notes=["Read /srv/secret/x.jpg twice."])
    results.add(
        "other", status="failed", reason=f"{data['root']}/Ann/1.jpg: truncated", dataset_settings=data
    )
    report = results.report()
    assert [path.name for path in report.folder.rglob("*.*") if b"secret" in path.read_bytes()] == []
    assert report.table("missing")[0]["reason"] == "…/faces/Ann/1.jpg: truncated"
    assert len({row["run"] for row in report.table("leaderboard")}) == 4
    assert "vfbench method.weights=METHOD_WEIGHTS dataset.root=DATASET_ROOT seed=1" in report.html
    assert "Replace METHOD_WEIGHTS with the path of net.bin." in report.html


def test_a_run_is_not_linked_through_a_folder_that_the_user_named(results, no_charts, tmp_path):
    results.root = tmp_path / "secret" / "results"
    results.add()
    assert "../results/runs/run00/" in Page(results.report(out=tmp_path / "secret/paper").html).links
    far = results.report(out=tmp_path / "elsewhere").html
    assert "secret" not in far
    assert "vfbench errors results/runs/run00" in far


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


@pytest.mark.slow
def test_the_same_runs_give_the_same_bytes(results):
    results.add(task="watchlist", shape={"strangers": 10})
    first, second = ({p.name: p.read_bytes() for p in results.report().folder.rglob("*.*")} for _ in range(2))
    assert first == second
