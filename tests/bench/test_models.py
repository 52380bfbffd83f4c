import hashlib
import http.server
import threading
from urllib.parse import unquote

import numpy as np
import pytest

from bench import InputError
from bench.errors import Unavailable
from bench.methods.onnx import Onnx
from bench.models import ModelFile, _fetched, model_path, path_beside

CONTENT = b"weights" * 100
SHA = hashlib.sha256(CONTENT).hexdigest()


def test_the_models_folder_comes_first_and_its_file_is_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("VFBENCH_MODELS", str(tmp_path))
    (tmp_path / "m.onnx").write_bytes(CONTENT)
    assert ModelFile("a/b", "m.onnx", SHA).path() == model_path("m.onnx") == tmp_path / "m.onnx"
    with pytest.raises(InputError, match=r"m\.onnx: it is damaged, or another file"):
        ModelFile("a/b", "m.onnx", "0" * 64).path()
    with pytest.raises(InputError, match="no such file, here or in"):
        model_path("other.onnx")


def test_offline_one_message_says_which_file_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setenv("VFBENCH_MODELS", str(tmp_path))
    with pytest.raises(Unavailable, match=rf"huggingface.co/a/b, and save it as {tmp_path}/a/b/onnx/m.onnx"):
        model_path("hf://a/b/onnx/m.onnx")


OLD, NEW = "1" * 40, "2" * 40


class Hub(http.server.BaseHTTPRequestHandler):
    """Serves the repository a/b from its server's `commits` and `refs`."""

    def do_HEAD(self):
        revision, _, name = self.path.removeprefix("/a/b/resolve/").partition("/")
        commit = self.server.refs.get(unquote(revision), revision)
        content = self.server.commits.get(commit, {}).get(name, b"")
        self.send_response(200 if content else 404)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", commit)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.server.in_transit(self.do_HEAD()))

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    from huggingface_hub import constants

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.commits, server.refs, server.in_transit = {OLD: {"m.onnx": CONTENT}}, {"main": OLD}, bytes
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("VFBENCH_MODELS", str(tmp_path / "models"))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def go_offline(monkeypatch):
    """As in a later run, with no network."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    _fetched.cache_clear()


def test_a_download_is_announced_once(hub, capsys, monkeypatch):
    model = ModelFile("a/b", "m.onnx", licence="MIT")
    assert model.path().read_bytes() == CONTENT
    assert "downloading m.onnx from https://huggingface.co/a/b (licence: MIT)" in capsys.readouterr().err
    go_offline(monkeypatch)
    assert model.path().read_bytes() == CONTENT
    assert "downloading" not in capsys.readouterr().err


def test_a_damaged_download_is_refused(hub):
    hub.in_transit = bytes.upper
    with pytest.raises(InputError, match="it is damaged"):
        model_path("hf://a/b/m.onnx")


def test_a_file_in_the_xet_store_is_checked_against_its_sha256(hub, tmp_path, monkeypatch):
    blob, stored = model_path("hf://a/b/m.onnx").resolve(), tmp_path / "hub/blobs/ee" / ("e" * 64)
    stored.parent.mkdir(parents=True)
    blob.rename(stored)
    blob.symlink_to(stored)
    go_offline(monkeypatch)
    assert model_path("hf://a/b/m.onnx").read_bytes() == CONTENT
    stored.write_bytes(CONTENT.upper())
    go_offline(monkeypatch)
    with pytest.raises(InputError, match=f"it is damaged.*not {SHA}"):
        model_path("hf://a/b/m.onnx")


@pytest.mark.parametrize("revision", ["v2", NEW, "refs/pr/7", "team%2Ftrial"])
def test_a_revision_names_its_own_file(hub, monkeypatch, revision):
    hub.commits[NEW] = {"m.onnx": b"newer"}
    hub.refs |= dict.fromkeys(["v2", "refs/pr/7", "team/trial"], NEW)
    for _ in "online", "offline":
        assert model_path("hf://a/b/m.onnx").read_bytes() == CONTENT
        assert model_path(f"hf://a/b@{revision}/m.onnx").read_bytes() == b"newer"
        go_offline(monkeypatch)


@pytest.mark.parametrize("text", ["hf://a/m.onnx", "hf://a/b@/m.onnx", "hf://a/b/../m.onnx", "hf://a/b@../m"])
def test_a_wrong_address_is_refused(text):
    with pytest.raises(InputError, match="write hf://owner/repository/file, or"):
        model_path(text)


def test_weights_come_from_the_commit_of_their_graph(hub):
    hub.commits = {OLD: {"x/m.onnx": CONTENT, "x/w.bin": b"old"}, NEW: {"x/w.bin": b"new"}}
    graph = model_path("hf://a/b/x/m.onnx")
    hub.refs["main"] = NEW
    assert path_beside("hf://a/b/x/m.onnx", "w.bin") == graph.with_name("w.bin")
    assert graph.with_name("w.bin").read_bytes() == b"old"


def test_a_copy_in_the_models_folder_takes_no_weights_from_the_hub(hub, tmp_path):
    hub.commits[OLD]["w.bin"] = b"the hub's"
    copy = tmp_path / "models/a/b/m.onnx"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(CONTENT)
    with pytest.raises(InputError, match=r"w\.bin: there is no such file, and m\.onnx keeps weights in it"):
        path_beside("hf://a/b/m.onnx", "w.bin")


def test_a_model_with_external_weights_runs_from_the_hub(hub, tmp_path, monkeypatch):
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 13]> g (float[n,3,8,8] x) => (float[n,4] y) '
        "{ flat = Flatten(x)  y = MatMul(flat, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((192, 4), np.float32), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin")
    hub.commits[OLD] = {f"onnx/{name}": (tmp_path / name).read_bytes() for name in ("m.onnx", "w.bin")}
    method = Onnx("hf://a/b/onnx/m.onnx", "rgb_255")
    for _ in "online", "offline":
        assert [path.name for path in method.files()] == ["m.onnx", "w.bin"]
        assert method.embed(np.ones((1, 8, 8, 3), np.uint8)).tolist() == [[192] * 4]
        go_offline(monkeypatch)
