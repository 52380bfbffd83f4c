import signal
import socket
import urllib.request
from contextlib import suppress

import psutil
import pytest


@pytest.mark.slow
def test_list_shows_settings_presets_and_what_was_left_out(workspace):
    (workspace.folder / "plugins" / "broken.py").write_text("import not_installed")
    workspace.preset("mine", "# My own preset.\nseed: 1")
    code, out, _ = workspace.vfbench("list")
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert code == 0
    assert {"step=1 The stride.", "mine My own preset."} <= set(lines)
    assert all(word in out for word in ("eigen_pep", "Every so many pixels.", "broken.py", "not_installed"))
    assert "eigen_pep" not in workspace.vfbench("list", "toy", "datasets").out
    assert "Did you mean toy?" in workspace.vfbench("list", "tyo").err
    code, _, err = workspace.toy()
    assert (code, "broken.py" in err) == (0, True)


@pytest.mark.slow
def test_report_and_export_work_on_a_results_folder(workspace):
    workspace.toy("results_dir=mine")
    assert workspace.vfbench("report", "results_dir=mine", "--out", "paper").code == 0
    assert "toy" in (workspace.folder / "paper" / "index.html").read_text()
    (run,) = (workspace.folder / "mine" / "runs").iterdir()
    assert workspace.vfbench("export-scores", str(run), "--out", "s.csv").code == 0
    assert (workspace.folder / "s.csv").read_bytes() == (run / "scores.csv").read_bytes()
    assert "exists already" in workspace.vfbench("export-scores", str(run), "--out", "s.csv").err


@pytest.mark.parametrize("command", ["report", "ui", "upload", "export-scores"])
def test_a_folder_without_results_is_named_and_not_made(workspace, command):
    code, _, err = workspace.vfbench(command, "nowhere")
    assert (code, err.count("\n"), "nowhere" in err) == (1, 1, True)
    assert not (workspace.folder / "nowhere").exists()


def check_table(page, address, results):
    """The link opens on a sweep's cells with their main metric, best first."""
    expected = sorted((result.metrics["accuracy"] for result in results), reverse=True)
    page.goto(address)
    cells = [page.locator(f"[row-index='{row}'] [col-id*='main_score']") for row in range(len(expected))]
    assert [float(cell.inner_text(timeout=120_000)) for cell in cells] == pytest.approx(expected, abs=1e-6)
    assert not page.get_by_text("Ask questions about your experiments").is_visible()


@pytest.mark.slow
@pytest.mark.usefixtures("no_report")
def test_ui_serves_the_store_on_loopback_and_stops_whole(workspace, request):
    workspace.toy("-m", "isolate=false", "method.step=1,7", "tracking.enabled=true")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "in use" in workspace.vfbench("ui", "--port", str(port)).err
    ui = workspace.start("ui", "--port", str(port))
    cell = next(run for run in workspace.mlflow_runs() if run.data.params)
    url = f"http://127.0.0.1:{port}/get-artifact?path=config.yaml&run_uuid={cell.info.run_id}"

    def fetch():
        assert ui.poll() is None
        try:
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url).read()
        except urllib.error.HTTPError:
            raise
        except OSError:
            return None

    try:
        assert b"name: toy" in workspace.wait_until(fetch)
        family = psutil.Process(ui.pid).children(recursive=True)
        listening = {c.laddr for p in family for c in p.net_connections() if c.status == psutil.CONN_LISTEN}
        assert listening == {("127.0.0.1", port)}
        with suppress(pytest.skip.Exception):  # The rest holds without a browser.
            page = request.getfixturevalue("browser").new_page()
            check_table(page, f"http://127.0.0.1:{port}/vfbench", workspace.results())
    finally:
        ui.send_signal(signal.SIGTERM)
        assert ui.wait() == 0
    socket.create_server(("127.0.0.1", port)).close()


@pytest.mark.slow
def test_cache_shows_its_size_and_clears_only_its_own_entries(workspace):
    assert workspace.toy("method=toy_fixed").code == 0
    (folder := workspace.folder / "results/cache").joinpath("notes.txt").write_text("mine")
    entries = [file for file in folder.rglob("*") if file.is_file() and file.name != "notes.txt"]
    assert len(entries) >= 3
    assert f"MB in {len(entries)} entries" in workspace.vfbench("cache").out
    assert workspace.vfbench("cache", "--clear").code == 0
    assert ([file.name for file in folder.iterdir()], len(workspace.results())) == (["notes.txt"], 1)
