import numpy as np
import pytest
import xxhash

from bench import Entry, Fold, Sample, Training
from bench.runner.trials_digest import trials_digest


def literal_digest(task, folds):
    digest = xxhash.xxh3_64(task.encode())
    for number, fold in folds.items():
        sides = [
            [(entry.person, entry.part, *(sample.id for sample in entry.samples)) for entry in side]
            for side in (fold.probes, fold.references)
        ]
        digest.update(ascii((number, sides, None if fold.same is None else fold.same.tolist())).encode())
    return digest.hexdigest()


@pytest.mark.parametrize("count", [2, 9, 130])
def test_the_digest_is_that_of_the_trials_spelt_out(count):
    people = np.random.default_rng(count).integers(5, size=count)
    samples = [Sample(f"é'{i}", f'p"{person}', f"scene {i}") for i, person in enumerate(people)]
    entries = list(map(Entry.of, samples))
    folds = {
        0: Fold.of_all_pairs(Training.empty(), samples, same_scene=True),
        3: Fold(Training.empty(), entries * 2, entries[:1]),
        4: Fold(Training.empty(), entries, entries[::-1], people == people[::-1]),
        5: Fold(Training.empty(), [], entries),
    }
    assert trials_digest("verification", folds) == literal_digest("verification", folds)
