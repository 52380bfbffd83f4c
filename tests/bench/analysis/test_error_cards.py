"""What the cards of an error page show."""

import re

import pytest

from bench import evaluate
from bench.analysis.errors import Errors, write_errors
from bench.analysis.run_data import RunData
from bench.analysis.saved import Finished
from bench.contracts.surveillance import Watched
from bench.datasets.synthetic import Synthetic
from bench.methods.vdp import Vdp
from bench.plots.footage_pages import FACES, footage_pages
from bench.protocols.identification import Identification
from tests.footage_cases import boxes, finish, recording, seen, track, trials_of


@pytest.mark.slow
def test_a_misidentified_clip_shows_frames_of_itself_the_chosen_and_the_right_person(tmp_path):
    plugins = {
        "dataset": Synthetic(people=12, frames=6),
        "protocol": Identification(draws=1),
        "method": Vdp(),
    }
    result = evaluate(**plugins, n_jobs=1)
    errors = Errors.of(Finished(tmp_path, result), None)
    _, (section,) = write_errors(errors, None, None, RunData.of(result, plugins, None), 3, [])
    mistakes = {mistake.probe: mistake for mistake in errors.found.values()}
    for card in section.cards:
        probe, chosen, right = card.sides
        assert [len(set(side.pictures)) for side in card.sides] == [4, 4, 4]
        assert mistakes[probe.name].reference_person in chosen.name
        assert mistakes[probe.name].probe_person in right.name
        assert (chosen.role[:6], right.role[:5], card.verdict) == ("Chosen", "Right", "")


class NumberedPictures:
    """Each picture is its frame's number, or its person's name."""

    def photos(self, people):
        return {person: person for person in people}

    def thumbnails(self, spots):
        return {spot: str(spot.frame) for spot in spots}


def test_a_track_shows_frames_from_end_to_end_beside_the_chosen_and_the_right_person():
    frames = list(range(10, 20))
    truth = {"a.mp4": boxes(seen("Ann", frames))}
    watched = Watched({"a.mp4": recording()}, [track(0, frames)], ["Ann", "Bo"], truth, True)
    page = footage_pages(finish(trials_of(watched, [[0.1, 0.9]]), watched), 0.5, "", NumberedPictures())
    miss_and_false_alarm = 2 * ["10", "13", "16", "19", "Bo", "Ann"]
    assert re.findall(r'base64,(\w+)"', page.files[FACES]) == miss_and_false_alarm
