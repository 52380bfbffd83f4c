"""`vfbench ui`: a light MLflow server on loopback, over the results folder's store."""

import os
import shlex
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from ..errors import InputError
from .arguments import Parser

_HOST = "127.0.0.1"


def main(arguments: Sequence[str]) -> int:
    parser = Parser("ui")
    parser.add_results_dir()
    parser.add_argument("--port", type=int, default=5000, help="the port to serve on (default: 5000)")
    options = parser.parse_args(arguments)
    from ..mlflow_log import QUIET_DEFAULTS, RESULTS_VARIABLE, Tracker
    from ..mlflow_log.store import store_uri, without_password

    uri = store_uri(options.results_dir)
    if uri.startswith(("http:", "https:")):
        print(f"MLFLOW_TRACKING_URI names a server, which has its own UI: {without_password(uri)}")
        return 0
    if not os.environ.get("MLFLOW_TRACKING_URI") and not (options.results_dir / "mlflow.db").exists():
        if not any(options.results_dir.glob("runs/*")):
            raise InputError(f"{options.results_dir}: there are no runs here. Name another results folder.")
        upload = shlex.join(["vfbench", "upload", str(options.results_dir)])
        raise InputError(f"{options.results_dir}: its runs are not in MLflow yet. To add them, run: {upload}")
    _check_port(options.port)
    Tracker(options.results_dir).update_view()
    command = [
        sys.executable,
        "-W",
        "ignore:starlette",
        "-m",
        "uvicorn",
        "--factory",
        "bench.mlflow_log:ui_app",
    ]
    command += ["--host", _HOST, "--port", str(options.port), "--workers", "1", "--log-level", "warning"]
    environment = QUIET_DEFAULTS | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | dict(os.environ)
    print(f"Starting MLflow. Press Ctrl-C to stop it. Open http://{_HOST}:{options.port}/vfbench", flush=True)
    server = subprocess.Popen(command, env=environment | {RESULTS_VARIABLE: str(options.results_dir)})
    try:
        return server.wait()
    except KeyboardInterrupt:
        server.terminate()
        with suppress(subprocess.TimeoutExpired):
            server.wait(10)
        server.kill()
        return 0


def _check_port(port: int) -> None:
    if not 1 <= port <= 65535:
        raise InputError(f"--port {port}: a port is a number from 1 to 65535")
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise InputError(f"--port {port}: {os.strerror(error.errno or 0)}. Choose another.") from None
