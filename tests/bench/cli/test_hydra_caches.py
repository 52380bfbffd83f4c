import pickle

import pytest
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.config_store import ConfigStore
from hydra.types import RunMode
from omegaconf import OmegaConf

from bench.cli.composer import CONFIG, open_composer
from bench.registry.discovery import discover

CELLS = [
    "method=vdp seed=1 protocol.n_folds=3",
    "seed=2 method=vdp",
    "method=vdp",
    "method=vdp hydra.mode=MULTIRUN hydra/launcher=joblib hydra.launcher.n_jobs=2 ++tracker.iou=0.2",
    "method=vdp dataset={people:9} dataset@train=synthetic train.size=${dataset.size} ~cache_gb",
    "method=vdp hydra.job.config.override_dirname.kv_sep=- seed=1",
    "experiment=demo_vdp seed=3",
]


@pytest.mark.slow
def test_each_config_is_the_one_that_hydra_composes_whatever_came_before(workspace):
    with open_composer(discover()) as composer:
        ours = composer.hydra.config_loader
        for cell in CELLS:
            loaders = ours, ConfigLoaderImpl(ours.get_search_path())
            first, second = (
                loader.load_configuration(CONFIG, cell.split(), RunMode.RUN) for loader in loaders
            )
            assert OmegaConf.to_container(first) == OmegaConf.to_container(second)
            assert OmegaConf.is_struct(first)
            first.protocol.name = "spoilt"
        assert list(pickle.loads(pickle.dumps(ConfigStore.instance().repo["method"]))) == ["vdp.yaml"]
