"""The axes of a cell. Discovery, the config, `list`, `check`, provenance and the report follow this table."""

from typing import NamedTuple

import bench


class Axis(NamedTuple):
    group: str
    """Its kind of plugin: the Hydra group that offers them."""
    base: str
    """Their base class, in `bench`."""
    package: str
    """Where the built-in ones are."""
    choice: str
    """The key that chooses one."""
    optional: bool = False
    default: str | None = None
    """The plugin that a run has if it names none. A config without the node means this one."""

    @property
    def cls(self) -> type:
        return getattr(bench, self.base)


AXES = {
    "method": Axis("method", "Method", "bench.methods", "method"),
    "dataset": Axis("dataset", "Dataset", "bench.datasets", "dataset"),
    "protocol": Axis("protocol", "Protocol", "bench.protocols", "protocol"),
    "preprocess": Axis("preprocess", "Preprocessor", "bench.preprocessors", "preprocess", default="auto"),
    "aggregate": Axis("aggregate", "Aggregator", "bench.aggregators", "aggregate", default="mean"),
    "detector": Axis("detector", "Detector", "bench.detectors", "preprocess.detector", optional=True),
    "tracker": Axis("tracker", "Tracker", "bench.trackers", "preprocess.tracker", optional=True),
    "quality": Axis("quality", "Quality", "bench.qualities", "quality", optional=True),
    "index": Axis("index", "Index", "bench.indexes", "index", default="exact"),
    "train": Axis("dataset", "Dataset", "bench.datasets", "dataset@train", optional=True),
    "distractors": Axis("dataset", "Dataset", "bench.datasets", "dataset@distractors", optional=True),
}
"""By the config node that holds the plugin's settings."""
KINDS = [node for node, axis in AXES.items() if node == axis.group]
CHOICES = [axis.choice for axis in AXES.values() if "." not in axis.choice]
"""Hydra's groups."""
FINDERS = [node for node, axis in AXES.items() if axis.choice not in CHOICES]
"""The plugins that the preprocessor names. Their nodes hold only the settings that are given, and no name."""
OTHER_DATA = ("train", "distractors")
"""The data sets beside the one that is tested."""
NAMED = ("method", "dataset", "protocol")
"""The axes whose plugins give a run its name."""
