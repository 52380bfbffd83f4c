"""`dataset.exclude`: the protocol plans as if some samples were not there."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ..contracts.dataset import Dataset, OfficialGallery, OfficialPairs, Pair, Pairs, Sample
from ..contracts.surveillance import Uncut
from ..errors import InputError, some_of
from ..lists import SEPARATORS, csv_rows, find_header, read_text
from ..resolver import Resolver
from .views import view


def read_exclusions(path: Path, dataset: Dataset) -> tuple[list[str], list[str]]:
    """The ids of the samples that the file lists, and notes on them and on any columns that were not read."""
    samples = dataset.listed_samples()
    advice = f"Give an id a line, such as {samples[0].id}, or a table whose first row names a column id"
    rows, unread = _listed_names(path)
    if not rows:
        raise InputError(f"{path}: it names no sample. {advice}")
    names: dict[str, str] = {}
    for line, name in rows:
        names.setdefault(name, f"{path}, line {line}")
    resolver = Resolver((name, sample.id) for sample in samples for name in dataset.paths(sample))
    ids = sorted(set(resolver.resolve(names, "sample", "the data set", advice)))
    notes = [f"Samples excluded: {some_of(ids)}."]
    if unread:
        notes.append(f"Columns of {path.name} that were not read ({len(unread)}): {some_of(unread)}.")
    return ids, notes


def _listed_names(path: Path) -> tuple[list[tuple[int, str]], list[str]]:
    """Each name with its line, and a table's other columns."""
    lines = enumerate(read_text(path).split("\n"), 1)
    # A spreadsheet pads its rows with separators, and quotes a cell that holds one.
    rows = [(line, name) for line, text in lines if (name := text.strip(f" {SEPARATORS}"))]
    first_row = [rows[0][1]] if rows else []
    if header := find_header(first_row, SEPARATORS, lambda row: "id" in map(str.casefold, row.cells)):
        others = [cell for cell in header.cells if cell.casefold() != "id"]
        return [(line, row["id"]) for line, row in csv_rows(path, ["id"])], others
    return [(line, _unquoted(name)) for line, name in rows], []


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name[0] == name[-1] == '"' else name


def without(dataset: Dataset, ids: Collection[str]) -> Dataset:
    gone = set(ids)

    def kept(samples: Sequence[Sample]) -> list[Sample]:
        return [sample for sample in samples if sample.id not in gone]

    def block(listed: Sequence[Pair]) -> Pairs:
        pairs = Pairs.of(listed)
        first, second = (side.array(lambda s: s.id not in gone) for side in (pairs.first, pairs.second))
        return pairs[first & second]

    def pairs() -> OfficialPairs | None:
        if (listed := dataset.official_pairs()) is None:
            return None
        return replace(
            listed,
            blocks=list(map(block, listed.blocks)),
            train=list(map(kept, listed.train)),
            published=False,
        )

    def split(official: OfficialGallery) -> OfficialGallery:
        gallery = kept(official.gallery)
        lost = (
            set()
            if official.all_pairs
            else {s.person for s in official.gallery} - {s.person for s in gallery}
        )
        probes = [sample for sample in kept(official.probes) if sample.person not in lost]
        return replace(official, train=kept(official.train), gallery=gallery, probes=probes, published=False)

    def splits(found: Sequence[OfficialGallery] | None) -> list[OfficialGallery] | None:
        return None if found is None else list(map(split, found))

    def uncut() -> Uncut | None:
        if (whole := dataset.uncut()) is None:
            return None
        return replace(
            whole, gallery=kept(whole.gallery), footage=kept(whole.footage), train=kept(whole.train)
        )

    return view(
        dataset,
        samples=lambda: kept(dataset.samples()),
        listed_samples=lambda: kept(dataset.listed_samples()),
        uncut=uncut,
        official_pairs=pairs,
        official_galleries=lambda kind: splits(dataset.official_galleries(kind)),
        official_open_sets=lambda: splits(dataset.official_open_sets()),
    )
