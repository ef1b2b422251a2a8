"""The whole loop against an oracle: ask, label, tell, until the budget is spent or the target is met."""

import numbers
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from fewfit.bounds.bound import failure_rate
from fewfit.campaign.batch import Batch
from fewfit.campaign.oracle import Oracle
from fewfit.campaign.planning import Plan, Target, kept_target, plan_towards
from fewfit.errors import FewfitError, FewfitWarning, InputError, counted

if TYPE_CHECKING:
    from fewfit.campaign.campaign import Campaign

FIRST_ROUND = 40
GROWTH = 0.25  # of the rows so far, in each later round. Sizes that ignore the labels keep the weights unbiased.
DOUBTS = 6  # with no budget, rounds in a row in which the target may look out of reach
PATIENCE = 10  # new rows' calls that may fail before any gives a label

Reason = Literal["target", "budget", "pool", "unreachable", "oracle"]
ENDINGS = {
    "target": "Stopped at the target.",
    "budget": "The budget is spent.",
    "pool": "No row is left to ask.",
    "unreachable": "Stopped, since more labels would not reach the target.",
    "oracle": "Stopped, since the oracle gave no label for a whole round.",
}


@dataclass(frozen=True)
class Outcome:
    """Why a run ended. Rows for which the oracle gave no label stay `pending`, and the next run tries them first."""

    reason: Reason
    labelled: int
    pending: int
    problem: str  # the last thing that went wrong with the oracle
    plan: Plan

    def __str__(self) -> str:
        left = f" The oracle left {counted(self.pending, 'row')} pending: {self.problem}." if self.pending else ""
        return f"{ENDINGS[self.reason]} The study has {counted(self.labelled, 'label')}.{left} {self.plan}"


def run(
    campaign: "Campaign",
    oracle: Any,
    budget: int | None = None,
    *,
    until_error: float | None = None,
    until_gap: float | None = None,
    batch: int | None = None,
    workers: int = 1,
    rows_per_call: int = 1,
    timeout: float | None = None,
    retries: int = 2,
    confidence: float = 0.95,
    on_round: Callable[[int, Plan | None], None] = lambda labelled, plan: None,
) -> Outcome:
    """Label rows until the campaign holds `budget` of them in all, or meets a target. Run it again to resume.

    With neither, it goes for the target kept with the study, or else labels only the pending rows.
    oracle: a function from rows to their labels, or a command that reads rows as CSV and prints labels.
    batch: rows in a round; by default 40, and then a quarter of those so far.
    workers, rows_per_call, timeout: calls at a time, rows in each, and the seconds that one may take.
    on_round: is told the count of labels after each round, and the plan if there is a target.
    """
    target = Target.of(until_error, until_gap) or (kept_target(campaign) if budget is None else None)
    if budget is None and target is None:
        if not (status := campaign.status()).pending:
            raise InputError("A run needs somewhere to stop. Give a budget of labels, a target, or both.")
        budget = status.labelled + status.pending
    for name, count in {"budget": budget, "batch": batch, "rows_per_call": rows_per_call, "workers": workers}.items():
        if not (count is None or (isinstance(count, numbers.Integral) and count >= 1)):
            raise InputError(f"{name} must be a whole number, 1 or more, and not {count!r}.")
    log = campaign.store.folder and campaign.store.folder / "oracle.log"
    labeller = Labeller(campaign, Oracle(oracle, workers, timeout, log), rows_per_call, retries)
    failure_rate(confidence)
    look = lambda: plan_towards(campaign, target, confidence)
    if target:
        target.check(campaign.model)
    rows, doubts = campaign.pending, 0
    reason: Reason | None = None
    while reason is None:
        labeller.label(rows)
        status, outlook = campaign.status(), look() if target else None
        verdict = outlook and outlook.verdict
        is_stuck = outlook and verdict == "unknown" and not outlook.more_labels  # no bound, and not for want of labels
        doubts = doubts + 1 if verdict == "doubtful" or is_stuck else 0
        if len(rows):
            on_round(status.labelled, outlook)
        asked = status.labelled + status.pending
        size = batch or max(FIRST_ROUND if not asked else FIRST_ROUND // 2, workers, round(GROWTH * asked))
        room = status.remaining if budget is None else min(status.remaining, budget - asked)
        if len(rows) and not labeller.has_answered(rows.round):
            reason = "oracle"
        elif not status.remaining:
            reason = "pool"
        elif verdict == "met":
            reason = "target"
        elif verdict == "unreachable" or (doubts == DOUBTS and budget is None):
            reason = "unreachable"
        elif room <= 0:
            reason = "budget"
        else:
            rows = campaign.ask(room if room < size * (1 if batch else 1.25) else size)
    outcome = Outcome(reason, status.labelled, status.pending, labeller.problem, outlook or look())
    if status.pending:
        warnings.warn(
            f"The oracle left {counted(status.pending, 'row')} pending: {labeller.problem}.", FewfitWarning, 2
        )
    return outcome


@dataclass
class Labeller:
    """Stores each call's labels as soon as it ends."""

    campaign: "Campaign"
    oracle: Oracle
    rows_per_call: int
    retries: int
    problem: str = ""
    stored: set[Any] = field(default_factory=set)

    def label(self, rows: Batch) -> None:
        for _ in range(1 + max(self.retries, 0)):
            self.oracle.consult(self._calls(rows), self._keep)

    def has_answered(self, round: int) -> bool:
        entries = self.campaign.ledger.entries
        return bool(entries.is_labelled[entries.rounds == round].any())

    def _calls(self, rows: Batch) -> Iterator[Batch]:
        places = [place for place, id in enumerate(rows.ids.tolist()) if id not in self.stored]
        for start in range(0, len(places), self.rows_per_call):
            if start // self.rows_per_call == PATIENCE + self.oracle.workers and not self.has_answered(rows.round):
                return
            part = places[start : start + self.rows_per_call]
            yield Batch(rows.pool, rows.positions[part], rows.probabilities[part], rows.round)

    def _keep(self, labels: dict[Any, float], problem: str) -> None:
        self.problem = problem or self.problem
        if news := {id: label for id, label in labels.items() if id not in self.stored}:
            try:
                self.campaign.tell(news)
            except FewfitError as error:
                raise type(error)(f"{error} These labels were not stored; tell them by hand: {news}") from error
            self.stored.update(news)
