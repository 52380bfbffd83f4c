from bench import load_result
from bench.analysis.saved import ScoredFold, save_run


def test_a_failing_plot_costs_a_note_and_not_the_run(pairs, tmp_path, monkeypatch):
    monkeypatch.setattr("bench.plots.run.save_plots", lambda *arguments: 1 / 0)
    run = pairs()
    saved = load_result(save_run(run, [ScoredFold(s, 1.0) for s in run.scores], 1000, None, tmp_path).folder)
    assert saved.notes == ["Some plots are missing: division by zero"]
    assert saved.scores[2].scores.tolist() == run.scores[2].scores.tolist()
