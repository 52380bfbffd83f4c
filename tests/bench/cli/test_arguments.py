import pytest

from bench.cli.arguments import Parser


@pytest.mark.parametrize(
    "command",
    [
        "errors a --far 0.1 --far=0.01",
        "errors a --top 24 --top 3",
        "compare a b --fail-if-worse 1 --fail-if-worse 9",
        "report --rows a --rows b",
        "report --name a x --name a y",
        "runs --sort eer --sort auc",
        "remove a results_dir=one results_dir=two",
        "-c job --cfg all",
    ],
)
def test_a_repeated_option_is_refused(workspace, command):
    outcome = workspace.vfbench(*command.split())
    assert outcome.code != 0
    assert "is given more than once" in outcome.err


def test_a_parser_can_be_used_again():
    parser = Parser("errors")
    parser.add_argument("--top")
    assert [parser.parse_intermixed_args(["--top", top]).top for top in "12"] == ["1", "2"]
