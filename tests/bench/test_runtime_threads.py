import os
import subprocess
import sys

import pytest

FIRST_CALLS = """
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from onnx import parser

from bench.runtime import runtimes

text = '<ir_version: 8, opset_import: ["": 17]> g (float[2] x) => (float[2] y) {y = Neg(x)}'
model = parser.parse_model(text)
session = runtimes("method", "openvino")[0].load(Path("negate.onnx"), model.SerializeToString())
session._idle_requests.update({thread: session._new_request() for thread in range(8)})
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
together = threading.Barrier(8)

def run(number):
    together.wait()
    sum(range(50_000))
    return session.run(["y"], np.full(2, number, np.float32))[0][0]

print(sum(ThreadPoolExecutor(8).map(run, range(8))))
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="it needs to pin threads to a core")
def test_threads_that_first_call_openvino_together_do_not_deadlock():
    """On one core, about half of such processes hang unless the first call is made beforehand."""
    pytest.importorskip("onnx")
    for _ in range(4):
        done = subprocess.run([sys.executable, "-c", FIRST_CALLS], capture_output=True, text=True, timeout=60)
        assert done.stdout.strip() == "-28.0", done.stderr
