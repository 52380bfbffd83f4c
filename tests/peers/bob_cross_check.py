"""Check that bob reads our score files and finds our EER and rank 1, fold by fold.

bob pins old versions of NumPy and scikit-learn, so it needs an environment of its own:

    uv venv --python 3.11 /tmp/bob
    uv pip install --python /tmp/bob bob.measure==6.1.1 bob.bio.base==8.1.1 'scikit-learn<1.6' 'setuptools<81'
    /tmp/bob/bin/python tests/peers/bob_cross_check.py results/runs/*

It exits non-zero if a figure differs, or if there was none to compare.
"""

import json
import sys
import tempfile
from pathlib import Path

import bob.measure
import pandas as pd
from bob.bio.base.score import load


def bobs_figure(task, path):
    if task == "verification":
        return "eer", bob.measure.eer(*load.split_csv_scores(str(path)))
    return "rank_1", bob.measure.recognition_rate(load.cmc(str(path)), rank=1)


def compare(run):
    """Yield whether bob agrees, for each fold."""
    result = json.loads((run / "result.json").read_text())
    task = result["conditions"]["task"]
    if not (run / "scores.csv").exists() or task == "watchlist":
        print(f"{run}: left out: no scores.csv, or a watchlist")
        return
    table = pd.read_csv(run / "scores.csv", dtype=str, keep_default_na=False)
    impostors, genuine = load.split_csv_scores(str(run / "scores.csv"))
    yield (len(genuine), len(impostors)) == ((table["label"] == "1").sum(), (table["label"] == "0").sum())
    for fold in result["folds"]:
        if fold["metrics"]["failure_to_acquire"]:
            print(f"{run} fold {fold['fold']}: left out: bob does not count a faceless clip as a miss")
            continue
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "fold.csv"
            table[table["fold"] == str(fold["fold"])].to_csv(path, index=False)
            name, theirs = bobs_figure(task, path)
        ours = fold["metrics"][name]
        print(f"{run} fold {fold['fold']}: {name} {ours:.6f}, bob {theirs:.6f}")
        yield abs(ours - theirs) < 1e-9


if __name__ == "__main__":
    agreements = [same for run in sys.argv[1:] for same in compare(Path(run))]
    print(f"{sum(agreements)} of {len(agreements)} checks agree")
    sys.exit(0 if agreements and all(agreements) else 1)
