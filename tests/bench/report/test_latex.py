import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("no_charts")
NAMES = ["[a]*b", "a_b&%#", "$x^2$ ~ \\end{table} }", '<é> "q" `--` µ± α≤Δ', "x" * 150]
ENGINE = next(filter(shutil.which, ("pdflatex", "xelatex", "lualatex")), None)


def test_a_caption_is_the_title_alone_and_advice_stays_out_of_the_paper(results):
    results.add(timings={}, cached=["encode"])
    report = results.report()
    (latex,) = (path.read_text() for path in report.folder.glob("tables/*leaderboard.tex"))
    assert re.findall(r"\\caption\{(.*)\}", latex) == ["Ranking: faces, verification (official splits)."]
    assert "Rates are in percent" in latex
    assert ("cache=false" in report.html, "cache=false" in latex) == (True, False)


@pytest.mark.slow
@pytest.mark.skipif(not ENGINE, reason="needs LaTeX")
def test_every_kind_of_table_compiles_and_fits_its_page(results):
    for noise, name in enumerate(NAMES):
        shape = {"names": NAMES, "folds": 1, "people": 80, "each": 1}
        results.add(
            name,
            noise=noise,
            task="frame_identification",
            dataset=NAMES[2],
            settings={name: name},
            shape=shape,
        )
    for method, probe in [("eigen_pep", None), ("eigen_pep", {"blur": 1}), (NAMES[1], None)]:
        results.add_lfw(method, probe=probe, shape={"folds": 2})
    results.add(NAMES[0], status="failed", reason="\\input{x}\n\n% " * 30)
    folder = results.report(published=True).folder
    files = sorted(path.name for path in folder.glob("tables/*.tex"))
    kinds = ("leaderboard", "paper", "published", "accuracy", "probes", "people", "settings", "missing")
    assert all(any(name.endswith(f"{kind}.tex") for name in files) for kind in kinds)
    tables = "".join(rf"\input{{tables/{name}}}\clearpage" for name in files)
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}"
    (folder / "paper.tex").write_text(rf"{preamble}\begin{{document}}{tables}\end{{document}}")
    done = subprocess.run(
        [ENGINE, "-interaction=nonstopmode", "paper.tex"], cwd=folder, capture_output=True, errors="replace"
    )
    assert done.returncode == 0, done.stdout[-1000:]
    assert re.findall("Float too large.*|Overfull.*", done.stdout) == []
