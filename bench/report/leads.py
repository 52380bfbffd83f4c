"""For the first screen: who leads a board, by how much, and what the paired test says of that lead."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..metrics.statistics import LEAST_PEOPLE
from . import seeds
from . import wording as w
from .boards import Board, RankedRun
from .paired import NO_DIFFERENCE
from .ranking import names_no_people
from .runs import grouped
from .tables import Record, Table


@dataclass(frozen=True)
class Lead:
    """`scope`, `leader` and `standing` read as one sentence, and `verdict` and `reason` as the next."""

    leader: str
    marks: Sequence[str]
    standing: str
    verdict: str = ""
    reason: str = ""
    is_real: bool = False
    """Whether the test tells the leader from every other run that is ranked with it."""
    is_shared: bool = False
    """Whether another run has the very same rate."""
    scope: str = ""


def lead_of(board: Board, tests: Iterable[Table]) -> Lead:
    """`tests` are the board's paired tests. Only they decide whether a lead is called real."""
    records = (record for table in tests for record in table.records if record["metric"] == board.metric)
    by_pair = {(str(record["a"]), str(record["b"])): record for record in records}
    blocks = list(grouped((e for e in board.entries if e.rank), lambda entry: entry.block).values())
    if not blocks:
        return Lead("", [], "No run has a rank, since each scored only its own key frames.")
    contested = [block for block in blocks if len(block) > 1]
    first, *others = contested or blocks[:1]
    lead = _of_block(board, first, by_pair)
    if first[0].block:
        lead = replace(lead, scope=f"With {first[0].block}, ")
    elif len(blocks) > 1:
        lead = replace(lead, scope="With probes as they are, ")
    if others:
        leads = [_of_block(board, block, by_pair) for block in others]
        wins = Counter(one.leader for one in leads if one.is_real)
        shown = w.listed([f"for {name} in {count}" for name, count in wins.items()]) or "in none"
        more = f"Of {w.counted(len(others), 'more probe setting')}, the test shows a lead {shown}."
        lead = replace(lead, reason=f"{lead.reason} {more}".strip())
    return lead


def name_in_block(entry: RankedRun) -> str:
    """Its label, without what its block says."""
    if not entry.block:
        return entry.label
    return entry.label.replace(f" ({entry.block})", "").replace(f", {entry.block})", ")")


def _of_block(board: Board, block: Sequence[RankedRun], tests: Mapping[tuple[str, str], Record]) -> Lead:
    leader, *rivals = block
    rate, metric = leader.result.metrics[board.metric], w.in_a_sentence(board.main)
    figure = f"{w.percent(rate)}%{' (lower is better)' if board.main.lower_is_better else ''}"
    name, marks = name_in_block(leader), _marks(board, leader)
    if not rivals:
        only = "the only run" if len(board.entries) == 1 else "ranked alone"
        reason = (
            f"Its {w.INTERVAL} is {' to '.join(map(w.percent, leader.interval))}." if leader.interval else ""
        )
        return Lead(name, marks, f"is {only}, with {figure} on {metric}.", reason=reason)
    second = rivals[0]
    rival = name_in_block(second)
    if its_own := [
        mark for mark in _marks(board, second) if mark not in marks or mark.startswith(seeds.MARK)
    ]:
        rival += f" [{', '.join(its_own)}]"
    if level := [entry for entry in rivals if entry.rank == leader.rank]:
        rival += f" and {len(level) - 1} more" if len(level) > 1 else ""
        standing = f"is level with {rival} on {metric}, at {figure}."
    else:
        gap = w.percent(abs(rate - second.result.metrics[board.metric]))
        gap = "less than 0.01" if float(gap) == 0 else gap
        standing = f"leads on {metric} with {figure}, {gap} points ahead of {rival}."
    verdict, reason, is_real = _judged(board, block, [tests.get((leader.label, e.label)) for e in rivals])
    return Lead(name, marks, standing, verdict, reason, is_real, is_shared=bool(level))


def _judged(
    board: Board, block: Sequence[RankedRun], tests: Sequence[Record | None]
) -> tuple[str, str, bool]:
    """`tests` are those of the leader against each other run of the block, in order."""
    leader, second, *_ = block
    beaten = [test is not None and test["verdict"] != NO_DIFFERENCE for test in tests]
    tally = ""
    if len(tests) > 1 and any(beaten):
        tally = f" It does beat {sum(beaten)} of the {len(tests)} other runs."
    if second.rank == leader.rank:
        return "No run leads.", tally.strip(), False
    if leader.evidence.estimates[board.metric].people < LEAST_PEOPLE:
        return "The lead is untested:", f"a paired test needs at least {LEAST_PEOPLE} people.", False
    if not all(beaten):
        rival, test = next((e, t) for e, t, won in zip(block[1:], tests, beaten, strict=True) if not won)
        if test is None:
            reason = f"the score file of {name_in_block(rival)} lists the trials differently."
            return "The lead is untested:", reason + tally, False
        whom = "the two apart" if rival is second else f"it from {name_in_block(rival)}"
        return "The lead may be chance:", f"the paired test cannot tell {whom} ({_p(test)}).{tally}", False
    test = tests[0] or {}
    sign = -1 if board.main.lower_is_better else 1
    low, high = sorted(sign * float(test[end] or 0) for end in ("interval_low", "interval_high"))
    reason = f"the paired test puts it at {w.percent(low)} to {w.percent(high)} points ({_p(test)})."
    if names_no_people(board):
        reason += " The list names no people, so the test may overstate it."
        return "The lead is uncertain:", reason, False
    if leader.evidence.caveats or second.evidence.caveats:
        reason += " Read the notes under the ranking too."
    return "The lead is real:", reason, True


def _p(test: Record) -> str:
    p = w.probability(float(test["holm_p"] or 0))
    return f"corrected p {p.replace('<', '< ')}" if p.startswith("<") else f"corrected p = {p}"


def _marks(board: Board, entry: RankedRun) -> list[str]:
    """Those that neither the board's title nor the block says."""
    said = "degraded probes" if entry.block else None
    return [mark for mark in entry.result.conditions.marks if mark != said and mark not in board.title]
