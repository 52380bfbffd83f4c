"""The `vfbench` command. A subcommand's module loads only when it runs, so `--help` answers at once."""

import atexit
import gc
import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NamedTuple

from ..errors import InputError, Skip, unmasking_interrupts
from .streams import guard_streams


class Command(NamedTuple):
    target: str
    """`module:function` in this package. The function takes the arguments after the command's name,
    and returns the exit code."""
    usage: str
    summary: str


COMMANDS = {
    "list": Command("listing:main", "[NAME ...]", "show the plugins with their settings, and the presets"),
    "runs": Command("runs:main", "[KEY=VALUE ...]", "list the runs in a table, filtered and sorted"),
    "compare": Command("comparing:main", "NEW BASE", "say whether one run is worse than another, and why"),
    "report": Command(
        "results:report", "[RESULTS_DIR]", "write the leaderboards as HTML, Markdown, CSV, LaTeX"
    ),
    "ui": Command("ui:main", "[RESULTS_DIR]", "browse the runs in MLflow, on this machine only"),
    "check": Command("checking:main", "NAME", "test that a plugin, such as a method, behaves as it must"),
    "new-method": Command("scaffold:main", "NAME", "write a working plugin and its test in ./plugins"),
    "preview": Command(
        "preview:main", "[KEY=VALUE ...]", "save a picture of some face crops, as the method will get them"
    ),
    "errors": Command(
        "analysing:errors", "RUN [RUN]", "show a run's worst errors, or where two runs disagree"
    ),
    "groups": Command(
        "analysing:groups", "RUN", "show a run's error rates by group, and test whether they differ"
    ),
    "discard": Command("discarding:main", "RUN", "draw error against discard for measures of quality"),
    "rerun": Command("analysing:rerun", "RUN", "repeat a run, and say whether its scores are the same"),
    "fuse": Command(
        "analysing:fuse", "RUN RUN ...", "combine the scores of runs on the same trials into a new run"
    ),
    "import-scores": Command(
        "analysing:import_", "FILE name=N", "turn scores that were computed elsewhere into a run"
    ),
    "cache": Command("caching:main", "[RESULTS_DIR]", "show the cache's size; --clear empties it"),
    "upload": Command("results:upload", "[RESULTS_DIR]", "add the runs that are not in MLflow yet"),
    "export-scores": Command("results:export_scores", "RUN", "write a run's scores as CSV"),
    "export-features": Command("exporting:main", "RUN", "write a run's vectors for method=features"),
    "remove": Command("removing:main", "RUN ...", "delete runs from the results, the reports and MLflow"),
}

_HELP = """\
vfbench evaluates face recognition methods on data sets, under the protocol that you choose.

usage: vfbench [-m] [KEY=VALUE ...]
       vfbench COMMAND [--help]

examples (in place of PATH, put the folder of your data; in place of LFW, that of your copy of LFW):
  vfbench experiment=demo
  vfbench method=eigen_pep dataset=lfw protocol=verification dataset.root=LFW
  vfbench -m method=vdp,eigen_pep protocol=verification,identification hydra/launcher=joblib
  vfbench dataset=folder dataset.root=PATH protocol=identification dataset@train=lfw train.root=LFW

keys:
  method= dataset= protocol=  what to run; change their settings as in method.parts=256
  preprocess= aggregate=      how faces are cropped, and how a network's frames are pooled
  quality=                    what scores each face, as for dataset.frame_policy=best:8
  preprocess.detector=        what finds the faces; its settings are detector.KEY
  preprocess.tracker=         what follows them through a video; its settings are tracker.KEY
  dataset@train=              another data set to train on; its settings are train.KEY
  dataset@distractors=        more people for the gallery; its settings are distractors.KEY
  index=                      how a large gallery is searched: exact or ivf; its settings are index.KEY
  probe.blur= probe.frames=   degrade the probes; also probe.resolution, probe.noise and probe.jpeg
  probe.share= train.degrade= degrade only a share of their frames; degrade the training clips too
  dataset.exclude=FILE        samples to leave out; dataset.attributes=FILE breaks results down
  fitted=RUN fitted_fold=     use the model that an earlier run fitted; save_model=true saves a large one
  train_seed=                 vary the training and not the trials
  experiment=                 a preset, which is a saved set of keys; `vfbench list experiment` shows them
  `vfbench list keys` explains these:
  name= seed= results_dir= n_jobs= cache= cache_dir= cache_gb= isolate=
  dask.scheduler= tracking.enabled= tracking.upload_faces=

options:
  -m, --multirun              sweep: run every combination of the comma-separated values
  --cfg job|hydra|all         print the config and stop; -p KEY prints one part
  --info [TOPIC]              print where Hydra took each part of the config from, and stop
  --config-dir DIR            also look for presets in DIR/experiment/
  --version                   print the version of vfbench

commands:
{commands}"""


class Terminated(KeyboardInterrupt):
    """SIGTERM, which ends a run as Ctrl-C does."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit code."""
    interruptions: list[int] = []
    if argv is None:
        atexit.register(_end_at_once, interruptions)  # The first that is registered runs last.
        # Run as a program. Collect garbage less often, since scanning the libraries' objects takes seconds.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        # A run holds BLAS to one thread. The others would only spin while the libraries load.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    guard_streams(children=argv is None)
    arguments = list(sys.argv[1:] if argv is None else argv)
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous_handler = signal.signal(signal.SIGTERM, _terminate) if in_main_thread else None
    try:
        _give_matplotlib_a_folder()
        with unmasking_interrupts():
            code = _dispatch(arguments)
        sys.stdout.flush()
        return code
    except (InputError, Skip) as error:
        print(f"vfbench: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("vfbench: memory ran out", file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print("vfbench: interrupted", file=sys.stderr)
        interruptions.append(128 + (signal.SIGTERM if isinstance(stop, Terminated) else signal.SIGINT))
        return interruptions[0]
    except BrokenPipeError:  # As in `vfbench list | head`. Python would complain again when it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    finally:
        if previous_handler is not None:
            signal.signal(signal.SIGTERM, previous_handler)


def _dispatch(arguments: list[str]) -> int:
    if arguments and arguments[0] in COMMANDS:
        module, function = COMMANDS[arguments[0]].target.split(":")
        return int(getattr(import_module(f".{module}", __name__), function)(arguments[1:]))
    if {"-h", "--help"} & set(arguments) or arguments == ["help"]:
        lines = [f"  {f'{name} {command.usage}':28}{command.summary}" for name, command in COMMANDS.items()]
        print(_HELP.format(commands="\n".join(lines)))
        return 0
    if "--version" in arguments:
        from importlib.metadata import version

        print(f"vfbench {version('vfbench')}")
        return 0
    from .run import main as run

    return run(arguments)


def _give_matplotlib_a_folder() -> None:
    """With a read-only home, matplotlib would warn and list the fonts anew in every process."""
    homes = [
        os.environ.get(name) or os.path.expanduser("~") for name in ("XDG_CONFIG_HOME", "XDG_CACHE_HOME")
    ]
    if not os.environ.get("MPLCONFIGDIR") and not all(os.access(home, os.W_OK) for home in homes):
        with suppress(OSError):
            os.environ["MPLCONFIGDIR"] = folder = tempfile.mkdtemp(prefix="vfbench-")
            atexit.register(shutil.rmtree, folder, ignore_errors=True)


def _end_at_once(codes: Sequence[int]) -> None:
    """Threads may still be at work in compiled code, and would abort if Python shut down under them."""
    if codes:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(codes[0])


def _terminate(number: int, frame: object) -> None:
    raise Terminated
