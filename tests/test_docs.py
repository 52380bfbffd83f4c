"""The docs' commands and code run, their links resolve, and they name every setting."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from bench import TrainOptions
from bench.cli import COMMANDS, main
from bench.cli.overrides import SHARED
from bench.cli.reference import top_level_keys
from bench.contracts.settings import settings_in
from bench.registry.discovery import BUILT_IN, discover

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*/*.md")]


def blocks(page, *languages):
    found = re.findall(
        r"^```(\w*)\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )
    return [(language, text) for language, text in found if language in languages]


def test_the_commands_for_detectors_and_trackers_run(tmp_path, layouts, monkeypatch, no_plots):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("VFBENCH_PLUGINS", raising=False)
    layouts.folder(tmp_path / "videos", people=3, clips=1)
    for _, text in blocks("detectors.md", "sh"):
        for line in text.replace("\\\n", "").splitlines():
            words = shlex.split(line)[1:]
            if words[0] not in COMMANDS:
                words += ["tracking.enabled=false", "isolate=false", "protocol.folds=[0]"]
            assert main(words) == 0, line
    leaderboard = (tmp_path / "results" / "report" / "leaderboard.md").read_text("utf-8").replace("\\", "")
    assert "vdp (preprocess.tracker=overlap, tracker.iou=0.2)" in leaderboard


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
    """The words in the pages' inline code, such as `seed` and `2` of `seed=2`."""
    text = "".join(page.read_text("utf-8") for page in pages)
    code = re.findall(r"`([^`\n]+)`", re.sub(r"(?ms)^```.*?^```", "", text))
    return set(re.findall(r"[\w.-]+", " ".join(code)))


def built_in_plugins():
    groups = discover().plugins.values()
    return [plugin for plugins in groups for plugin in plugins.values() if plugin.origin == BUILT_IN]


def test_every_plugin_preset_and_command_is_described():
    written = [page for page in ROOT.glob("docs/**/*.md") if page.name != "settings.md"]
    presets = {path.stem for path in ROOT.glob("conf/experiment/*.yaml")}
    assert ({plugin.name for plugin in built_in_plugins()} | presets) - names_in(*written) == set()
    assert COMMANDS.keys() - names_in(ROOT / "docs" / "commands.md") == set()


def test_every_setting_and_key_has_its_help():
    missing = [key.name for key in top_level_keys() if not key.doc]
    for plugin in built_in_plugins():
        missing += [
            f"{each.name} of {plugin.name}" for each in settings_in(plugin.cls).values() if not each.doc
        ]
    assert missing == []


def test_the_listed_keys_are_those_of_the_config():
    config = yaml.safe_load((ROOT / "conf" / "config.yaml").read_text("utf-8"))
    choices = [entry for entry in config.pop("defaults") if isinstance(entry, dict)]
    expected = {key: value for entry in choices for key, value in entry.items() if "hydra" not in key}
    expected |= {f"dataset.{key}": None for key in SHARED}
    expected |= {f"train.{key}": value for key, value in vars(TrainOptions()).items()}
    for key, value in config.items():
        if key != "hydra":
            is_group = isinstance(value, dict) and value
            expected |= {f"{key}.{inner}": value[inner] for inner in value} if is_group else {key: value}
    assert {key.name: yaml.safe_load(key.default) for key in top_level_keys()} == expected


def test_the_page_of_settings_is_up_to_date(capsys):
    assert main(["list", "--markdown"]) == 0
    is_current = capsys.readouterr().out == (ROOT / "docs" / "settings.md").read_text("utf-8")
    assert is_current, "docs/settings.md is out of date. Run: vfbench list --markdown > docs/settings.md"


def test_the_index_links_every_page():
    linked = set(re.findall(r"\]\(([^)#]*)", (ROOT / "docs" / "README.md").read_text("utf-8")))
    pages = {page.relative_to(ROOT / "docs").as_posix() for page in ROOT.glob("docs/**/*.md")}
    assert pages - linked == {"README.md"}, "Add these pages to docs/README.md."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], target


@pytest.mark.parametrize(
    "module",
    ["perf", "perf.scale", "perf.search", "perf.networks", "perf.sweeps", "perf.benchmarks", "perf.ytf"],
)
def test_the_speed_scripts_start(module):
    done = subprocess.run([sys.executable, "-m", module, "--help"], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
