"""Tell which runs on the same trials also saw the same pictures. File names alone do not show that."""

from collections.abc import Sequence

from .runs import Run, grouped


def same_data(runs: Sequence[Run]) -> list[list[Run]]:
    """Group the runs, in their order, by the digest of their source pictures.

    A run without that digest goes with the runs whose crops have its fingerprint.
    """
    with_digest = grouped((run for run in runs if run.source), lambda run: run.fingerprint)

    def pictures(run: Run) -> str:
        if run.source:
            return run.source
        sources = {other.source for other in with_digest.get(run.fingerprint, ())}
        return sources.pop() if len(sources) == 1 else run.fingerprint

    return list(grouped(runs, pictures).values())
