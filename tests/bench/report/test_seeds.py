import json
import statistics

import numpy as np
import pytest

from bench import load_result
from bench.contracts.result import PluginVersion
from bench.metrics.estimates import share_estimate
from bench.metrics.statistics import compare, mean_of_repeats

pytestmark = pytest.mark.usefixtures("no_charts")


def seeded(results, seed, *arguments, **options):
    return load_result(edited(results.add(*arguments, **{"noise": seed} | options), train_seed=seed))


@pytest.mark.parametrize("task", ["verification", "identification", "frame_identification"])
def test_seeds_are_one_row_of_their_mean_and_spread(results, task):
    runs = [seeded(results, seed, task=task) for seed in range(3)]
    results.add("rival", 0.5, task=task)
    report = results.report(rows=["toy"])
    (row, rival), main = report.table("leaderboard"), runs[0].main_metric
    rates = [run.metrics[main] for run in runs]
    assert (row["run"], float(row["train_seeds"]), rival["train_seeds"]) == ("toy", 3, "")
    assert float(row[main]) == pytest.approx(statistics.mean(rates))
    assert float(row["train_seed_spread"]) == pytest.approx(statistics.stdev(rates))
    folds = np.mean([[fold.metrics[main] for fold in run.folds] for run in runs], axis=0)
    spread = row.get(f"{main}_sd") or float(row[f"{main}_se"]) * len(folds) ** 0.5
    assert float(spread) == pytest.approx(folds.std(ddof=1))
    (test,) = report.table(f"paired-{main.replace('_', '-')}")
    assert float(test["difference"]) == pytest.approx(float(row[main]) - float(rival[main]))
    latex = [
        next(report.folder.glob(f"tables/*-{kind}.tex")).read_text() for kind in ("leaderboard", "paper")
    ]
    for text in (report.html, report.markdown, *latex):
        assert "means over 3 training seeds" in text
        assert "sd over seeds" in text
        assert f"{100 * statistics.stdev(rates):.2f}" in text


def test_a_seed_counts_once_by_its_newest_run(results):
    results.add(noise=0)  # Without train_seed, the training has the run's seed, 0.
    seeded(results, 1, skill=9.0)
    kept = [seeded(results, 0), seeded(results, 1)]
    seeded(results, 1)
    report = results.report()
    (row,) = report.table("leaderboard")
    assert float(row["train_seeds"]) == 2
    assert float(row["accuracy"]) == pytest.approx(statistics.mean(run.metrics["accuracy"] for run in kept))
    assert "gave other scores are left out: 1." in report.markdown


def test_seeds_of_other_settings_or_code_stay_apart(results):
    for seed in (0, 1):
        seeded(results, seed, settings={"size": 1})
        seeded(results, seed, settings={"size": 2}, skill=1.0)
    seeded(results, 2, settings={"size": 1}, plugins={"method": PluginVersion("edited")})
    rows = results.report().table("leaderboard")
    assert sorted(row["train_seeds"] for row in rows) == ["", "2", "2"]


def edited(folder, **config):
    fields = json.loads((folder / "result.json").read_text())
    fields["provenance"]["config"] |= config
    (folder / "result.json").write_text(json.dumps(fields))
    return folder


def test_saved_models_and_fusions_are_joined_by_the_seeds_behind_them(results):
    users, fits = [], {}
    for size, seed in ((1, 0), (1, 1), (2, 0), (2, 1), (3, 2)):
        fits[size, seed] = edited(results.add(settings={"size": size}, noise=seed), train_seed=seed)
    for noise, fit in enumerate([fits[1, 0], fits[1, 1], fits[3, 2]]):
        users.append(edited(results.add(noise=noise, name=f"f{noise}"), fitted=f"/moved/{fit.name}"))
    for noise, parts in enumerate([[(1, 0), (2, 0)], [(2, 1), (1, 1)], [(1, 0), (3, 2)]]):
        settings, fused = {"runs": [fits[part].name for part in parts]}, {"scores_from": "fused"}
        users.append(
            results.add("fusion", noise=noise, settings=settings, conditions=fused, name=f"u{noise}")
        )
    report = results.report(runs=users)
    rows = {row["run"]: row for row in report.table("leaderboard")}
    assert rows.keys() == {"f0 / f1", "f2", "u0 / u1", "u2"}
    for name, members in (("f0 / f1", users[:2]), ("u0 / u1", users[3:5])):
        mean = statistics.mean(load_result(folder).metrics["accuracy"] for folder in members)
        assert float(rows[name]["accuracy"]) == pytest.approx(mean)
    assert "2 training seeds (0+0, 1+1)" in report.markdown
    (fits[1, 1] / "result.json").unlink()
    assert len(results.report(runs=users).table("leaderboard")) == 6


def test_the_first_screen_says_which_figures_are_means(results):
    for seed in (0, 1):
        seeded(results, seed, name=f"a{seed}")
        seeded(results, seed, "rival", 0.5, name="b")
    report = results.report()
    lead = next(line for line in report.markdown.replace("\\", "").splitlines() if " leads on " in line)
    assert "a0 / a1 [mean of 2 seeds] leads" in lead
    assert "ahead of b [mean of 2 seeds]" in lead


@pytest.mark.slow
def test_luck_in_training_is_not_taken_for_a_better_method():
    """Two equal methods, whose seeds differ far more than the people explain."""
    rng, people = np.random.default_rng(0), [[str(i // 20) for i in range(2000)]]

    def three_seeds():
        return [share_estimate(people, [rng.random(2000) < rng.normal(0.7, 0.04)]) for _ in range(3)]

    def plain_mean(seeds):
        return (seeds[0] + seeds[1] + seeds[2]) * (1 / 3)

    pairs = [(three_seeds(), three_seeds()) for _ in range(100)]
    assert sum(compare(plain_mean(a), plain_mean(b)).p < 0.05 for a, b in pairs) > 40
    assert sum(compare(mean_of_repeats(a), mean_of_repeats(b)).p < 0.05 for a, b in pairs) <= 9
