"""vfbench: cross face recognition methods with data sets and protocols.

Names load on first use, so that the command line starts at once.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cache import memo as memo
    from .cache import memo_each as memo_each
    from .check import check_method as check_method
    from .contracts.aggregator import Aggregator as Aggregator
    from .contracts.aggregator import Features as Features
    from .contracts.clip import Clip as Clip
    from .contracts.clip import Frame as Frame
    from .contracts.clip import FrameSource as FrameSource
    from .contracts.dataset import Crop as Crop
    from .contracts.dataset import Dataset as Dataset
    from .contracts.dataset import OfficialGallery as OfficialGallery
    from .contracts.dataset import OfficialPairs as OfficialPairs
    from .contracts.dataset import Pair as Pair
    from .contracts.dataset import Sample as Sample
    from .contracts.dataset import Use as Use
    from .contracts.detector import Detection as Detection
    from .contracts.detector import Detector as Detector
    from .contracts.detector import FaceBox as FaceBox
    from .contracts.detector import Picture as Picture
    from .contracts.embedding import EmbeddingMethod as EmbeddingMethod
    from .contracts.index import Index as Index
    from .contracts.index import InnerProduct as InnerProduct
    from .contracts.method import NO_GROUP as NO_GROUP
    from .contracts.method import Diagnostics as Diagnostics
    from .contracts.method import FrameTemplates as FrameTemplates
    from .contracts.method import Method as Method
    from .contracts.method import TrainingSet as TrainingSet
    from .contracts.preprocessor import FaceSearch as FaceSearch
    from .contracts.preprocessor import Preprocessor as Preprocessor
    from .contracts.protocol import Entry as Entry
    from .contracts.protocol import Fold as Fold
    from .contracts.protocol import Plan as Plan
    from .contracts.protocol import Protocol as Protocol
    from .contracts.protocol import Training as Training
    from .contracts.quality import Faces as Faces
    from .contracts.quality import Quality as Quality
    from .contracts.registration import register as register
    from .contracts.result import Result as Result
    from .contracts.set_matcher import SetMatcher as SetMatcher
    from .contracts.sources import Derived as Derived
    from .contracts.tracker import Track as Track
    from .contracts.tracker import Tracker as Tracker
    from .errors import InputError as InputError
    from .errors import Skip as Skip
    from .faces.degrading import Degradation as Degradation
    from .faces.pipeline import MediaDataset as MediaDataset
    from .media.footage import Images as Images
    from .media.footage import Video as Video
    from .metrics.curve import Curve as Curve
    from .metrics.definition import Metric as Metric
    from .parallel import map_clips as map_clips
    from .parallel import map_threads as map_threads
    from .result_files import load_result as load_result
    from .result_files.overview import load_results as load_results
    from .runner.evaluation import evaluate as evaluate
    from .runner.train_options import TrainOptions as TrainOptions
    from .tasks.base import Outcome as Outcome
    from .tasks.base import Task as Task
    from .training import training_from_pairs as training_from_pairs
    from .training import training_from_people as training_from_people


def _read_exports() -> dict[str, str]:
    """Each public name with its module, read from the imports above, which only type checkers run."""
    source = ast.parse(Path(__file__).read_bytes())
    imports = [node for node in ast.walk(source) if isinstance(node, ast.ImportFrom) and node.level]
    return {alias.name: str(node.module) for node in imports for alias in node.names}


_MODULES = _read_exports()
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'bench' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
