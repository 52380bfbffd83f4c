"""`dataset.exclude`: the protocol plans as if some samples were not there."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ..contracts.dataset import Dataset, OfficialGallery, OfficialPairs, Pair, Pairs, Sample
from ..errors import InputError
from ..lists import cell_rows
from ..resolver import Resolver
from .views import view


def read_exclusions(path: Path, dataset: Dataset) -> list[str]:
    """The first id in each row. Rows above the first known one may be a title or a header."""
    index, found = Resolver((s.id, s.id) for s in dataset.listed_samples()), set[str]()
    for line, cells in cell_rows(path):
        matches = index.matches([name := next((c for c in cells if index.matches([c])[0]), cells[0])])[0]
        if len(matches) > 1:
            raise InputError(f"{path}, line {line}: {name} fits {len(matches):,} samples. Give its whole id")
        found.update(matches)
        # A mistyped first id must not pass for a header.
        if not matches and (found or (" " not in name and any(c.isdigit() or c in "/\\" for c in name))):
            raise InputError(f"{path}, line {line}: the data set has no sample {name}")
    if not found:
        example = dataset.listed_samples()[0].id
        raise InputError(f"{path}: it names no sample of the data set. Give an id a line, such as {example}")
    return sorted(found)


def without(dataset: Dataset, ids: Collection[str]) -> Dataset:
    gone = set(ids)

    def kept(samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in samples if sample.id not in gone]

    def block(listed: Sequence[Pair]) -> Pairs:
        pairs = Pairs.of(listed)
        first, second = (side.array(lambda s: s.id not in gone) for side in (pairs.first, pairs.second))
        return pairs[first & second]

    def pairs() -> OfficialPairs | None:
        if (own := dataset.official_pairs()) is None:
            return None
        return replace(
            own, blocks=list(map(block, own.blocks)), train=list(map(kept, own.train)), published=False
        )

    def split(own: OfficialGallery) -> OfficialGallery:
        gallery = kept(own.gallery)
        lost = set() if own.all_pairs else {s.person for s in own.gallery} - {s.person for s in gallery}
        probes = [sample for sample in kept(own.probes) if sample.person not in lost]
        return replace(own, train=kept(own.train), gallery=gallery, probes=probes, published=False)

    def splits(found: Sequence[OfficialGallery] | None) -> list[OfficialGallery] | None:
        return None if found is None else list(map(split, found))

    return view(
        dataset,
        samples=lambda: kept(dataset.samples()),
        listed_samples=lambda: kept(dataset.listed_samples()),
        official_pairs=pairs,
        official_galleries=lambda kind: splits(dataset.official_galleries(kind)),
        official_open_sets=lambda: splits(dataset.official_open_sets()),
    )
