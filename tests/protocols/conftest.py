import pytest

from bench import Clip, Crop, Dataset, Sample
from bench.datasets.ytc import YTC


class Labels(Dataset):
    """Samples whose pixels cannot be read: a protocol must never try."""

    crop = Crop(1.0, 8, 8)

    def __init__(self, samples, frames=9, pairs=None, galleries=None):
        self._samples, self._frames, self._pairs, self._galleries = samples, frames, pairs, galleries

    def samples(self):
        return self._samples

    def clip(self, sample):
        return Clip(None, range(self._frames))

    def official_pairs(self):
        return self._pairs

    def official_galleries(self, kind):
        return self._galleries


@pytest.fixture(scope="session")
def labels():
    """Make a data set from a list of people, each a list with the number of clips in each scene."""

    def make(people, **options):
        samples = [
            Sample(f"p{p}/{s}/{c}", f"p{p}", f"s{s}")
            for p, scenes in enumerate(people)
            for s, clips in enumerate(scenes)
            for c in range(clips)
        ]
        return Labels(samples, **options)

    return make


@pytest.fixture(scope="session")
def ytc_labels(real_data, tmp_path_factory):
    """All 1,910 names of YouTube Celebrities, as its adapter reads them."""
    root = tmp_path_factory.mktemp("ytc")
    for name in (real_data / "ytc-sample" / "all-filenames.txt").read_text().split():
        (root / name).touch()
    samples = YTC(root=str(root)).samples()
    assert len(samples) == 1910
    return Labels(samples)
