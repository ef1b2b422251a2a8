"""How a stream and its fit are shown. Its rows are gone, so a summary of them stands in for the pool."""

from dataclasses import dataclass

from fewfit.errors import InputError, NotEnoughLabels, counted, figure
from fewfit.report.answers import cautions, how_good, how_sure
from fewfit.report.campaigns import OfFindings, fit_summary
from fewfit.report.findings import Findings
from fewfit.report.page import Answer, Page, Part, Section, Table
from fewfit.report.record import assumptions_section, coefficients_section, column_facts
from fewfit.report.subject import Subject, Topics
from fewfit.rows import Array
from fewfit.stream.fit import StreamFit
from fewfit.stream.stream import Stream


@dataclass(frozen=True, eq=False)
class StreamFindings(Findings):
    labelled_ids: tuple[str, ...] = ()  # a stream's fit numbers its labelled rows from 0
    name: str = "the label"

    background = "Grey is the sample that the stream keeps of its rows"

    @property
    def label(self) -> str:
        return self.name

    @property
    def others(self) -> str:
        return "the stream's other rows"

    @property
    def audit_hint(self) -> str:
        return ", and allows for any number of looks at it"

    def ids(self, positions: Array) -> list[str]:
        return [self.labelled_ids[position] for position in positions]


class OfStreamFit(OfFindings):
    def __init__(self, fit: StreamFit, ids: tuple[str, ...] = (), label: str = "the label") -> None:
        ids = ids or tuple(map(str, range(len(fit.labelled))))
        self.fit, self.findings = fit, StreamFindings(fit.pool, fit.ledger, fit, labelled_ids=ids, name=label)

    @property
    def topics(self) -> Topics:
        return {topic: make for topic, make in super().topics.items() if topic != "progress"}

    def page(self) -> Page:
        raise InputError("A stream's fit does not know the stream's state. Call report() on the stream itself.")

    def summary(self) -> list[Part]:
        return fit_summary(self.fit, f"{len(self.fit.labelled):,} measured")


@dataclass
class OfStream(Subject):
    stream: Stream
    confidence: float | None = None

    @property
    def topics(self) -> Topics:
        return self._fitted().topics

    def page(self) -> Page:
        title, facts = f"A model of {self.stream.label}", self._facts()
        try:
            shown = self._fitted()
        except NotEnoughLabels as short:
            answers = [Answer("How good is it?", "No model yet", [str(short)]), self._what_next()]
            return Page(title, facts[0][1], answers, [], [Section("The stream", [Table([], facts)])])
        found, fit = shown.findings, shown.fit
        record = Section("The stream", [Table([], [("Model", fit.description), *facts, *column_facts(fit.pool)])])
        answers = [how_good(found), how_sure(found), self._what_next()]
        sections = shown.sections(coefficients_section(fit), assumptions_section(found), record)
        return Page(title, facts[0][1], answers, cautions(found), sections)

    def summary(self) -> list[Part]:
        return [Table([], [("Stream", self.stream.label), *self._facts()])]

    def _fitted(self) -> OfStreamFit:
        with self.stream.transaction(write=False):
            fit = self.stream.fit(self.confidence)
            return OfStreamFit(fit, tuple(map(str, self.stream.labels()[:, 0])), self.stream.label)

    def _facts(self) -> list[tuple[str, str]]:
        counts, steering = self.stream.status(), self.stream.steering
        rows = f"{counts.labelled:,} of {counted(counts.rows, 'row')} seen were measured"
        settings = [name for name in ("budget", "horizon", "rate", "tolerance") if steering[name]]
        return [
            ("Rows", rows + f"; {counts.pending:,} pending" * bool(counts.pending)),
            ("Spending", ", ".join(f"{name} {figure(steering[name])}" for name in settings)),
        ]

    def _what_next(self) -> Answer:
        stream = self.stream
        if stream.is_met:
            return Answer("What next?", "Stop measuring", ["The gap is within the stream's tolerance."])
        if pending := stream.status().pending:
            return Answer("What next?", f"Measure the {counted(pending, 'pending row')}", ["They await their results."])
        if stream.is_spent:
            return Answer("What next?", "Use the model", ["The budget is spent, so no more rows will be asked."])
        return Answer("What next?", "Let the stream run", ["It will ask for the rows that are worth measuring."])
