"""The docs' commands and code run, their links resolve, and they name every setting."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from bench.cli import COMMANDS, main
from bench.contracts.settings import settings_in
from bench.registry.discovery import BUILT_IN, discover

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")]
PAGES_OF = {
    "dataset": ["datasets"],
    "folder": ["footage", "datasets"],
    "protocol": ["protocols"],
    "preprocess": ["models", "detectors"],
    "aggregate": ["models"],
    "detector": ["detectors"],
    "tracker": ["detectors"],
    "eigen_pep_plus": ["eigen-pep-plus"],
    "features": ["features"],
    **{name: ["pep"] for name in ("eigen_pep", "eigen_pep_fusion", "pep_jb", "pep_svm")},
    **{name: ["rivals"] for name in ("fisher_vector", "mtjsr")},
    **{name: ["models"] for name in ("onnx", "sface")},
    **{name: ["vdp"] for name in ("vdp", "vdp_keyframes")},
}
"""Where a plugin's settings are described, by its name or else its kind."""


def blocks(page, *languages):
    found = re.findall(
        r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
    return [(language, text) for language, text in found if language in languages]


def test_the_tutorial_leads_from_an_empty_folder_to_the_leaderboard(tmp_path):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("VFBENCH", "MLFLOW", "PYTEST"))}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    pytest.importorskip("onnx").save(
        pytest.importorskip("onnx.parser").parse_model(
            '<ir_version: 7, opset_import: ["": 13]> g (float[n,3,8,8] x) => (float[n,192] y) {y=Flatten(x)}'
        ),
        tmp_path / "face.onnx",
    )
    for language, text in blocks("tutorial.md", "sh", "python"):
        if language == "python":
            assert len(text.splitlines()) <= 15
            (tmp_path / "plugins" / "edges.py").write_text(text)
        else:
            done = subprocess.run(
                ["bash", "-ec", text], cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
    leaderboard = (tmp_path / "results" / "report" / "leaderboard.md").read_text("utf-8").replace("\\", "")
    assert all(name in leaderboard for name in ("edges", "vdp", "clearest"))
    assert len(list(tmp_path.glob("results/report/tables/*-leaderboard.csv"))) == 1


def test_the_commands_for_detectors_and_trackers_run(tmp_path, layouts, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VFBENCH_PLUGINS", raising=False)
    monkeypatch.setattr("bench.plots.run.save_plots", lambda *arguments: None)
    layouts.folder(tmp_path / "videos", people=3, clips=1)
    for _, text in blocks("detectors.md", "sh"):
        for line in text.replace("\\\n", "").splitlines():
            words = shlex.split(line)[1:]
            if words[0] not in COMMANDS:
                words += ["tracking.enabled=false", "isolate=false", "protocol.folds=[0]"]
            assert main(words) == 0, line
    leaderboard = (tmp_path / "results" / "report" / "leaderboard.md").read_text("utf-8").replace("\\", "")
    assert "vdp (preprocess.tracker=overlap, tracker.iou=0.2)" in leaderboard


def test_the_surveillance_guide_leads_to_a_threshold(tmp_path, real_data):
    environment = os.environ | {"VFBENCH_DATA": str(real_data)}  # For the models.
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    for _, text in blocks("surveillance.md", "sh"):
        done = subprocess.run(
            ["bash", "-ec", text], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert "false_alarms_per_hour" in done.stdout
    assert "aggregate=quality" in (tmp_path / "results/report/leaderboard.md").read_text("utf-8")


def test_the_notebook_example_returns_a_result():
    scope = {}
    exec(blocks("plugins.md", "python")[-1][1], scope)
    assert scope["result"].status == "finished"


def test_the_library_example_finds_the_enrolled_person(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    exec(blocks("eigen-pep-library.md", "python")[0][1], scope)
    assert scope["matches"][0].name == "first"


def names_in(*pages):
    """The words in the inline code of these pages and of the guides: `seed` and `2` of `seed=2`."""
    paths = [*(ROOT / "docs" / f"{page}.md" for page in pages), *ROOT.glob("docs/guides/*.md")]
    text = "".join(path.read_text("utf-8") for path in paths)
    code = re.findall(r"`([^`\n]+)`", re.sub(r"(?ms)^```.*?^```", "", text))
    return set(re.findall(r"[\w.-]+", " ".join(code)))


def test_every_setting_preset_and_command_is_documented():
    missing = []
    for kind, plugins in discover().plugins.items():
        for plugin in plugins.values():
            if plugin.origin == BUILT_IN:
                pages = PAGES_OF.get(plugin.name) or PAGES_OF[kind]
                names = names_in(*pages)
                missing += [
                    f"{pages[0]}.md: {name} of {plugin.name}"
                    for name in (plugin.name, *settings_in(plugin.cls))
                    if not names & {name, f"{kind}.{name}"}
                ]
    presets = {path.stem for path in ROOT.glob("conf/experiment/*.yaml")}
    missing += [f"presets.md: {name}" for name in presets - names_in("presets")]
    missing += [f"commands.md: {name}" for name in COMMANDS.keys() - names_in("commands")]
    assert missing == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], target


@pytest.mark.parametrize(
    "module", ["perf", "perf.scale", "perf.networks", "perf.sweeps", "perf.benchmarks", "perf.ytf"]
)
def test_the_speed_scripts_start(module):
    done = subprocess.run([sys.executable, "-m", module, "--help"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
