"""The small print: what the bounds assume, and what was measured."""

import math

import numpy as np

from fewfit.bounds.bound import Bound
from fewfit.campaign.audit import Audit
from fewfit.campaign.ledger import Ledger
from fewfit.campaign.views import status
from fewfit.errors import counted, figure, listing
from fewfit.report.page import Bullets, Part, Section, Table, percent, sentence
from fewfit.tables.pool import Pool

MOST_ROUNDS = 20
MEANINGS = {
    "error": "The error is the root mean square (RMS) of the misses, over the rows that have not been measured.",
    "gap": "The gap is the RMS distance between this fit and the same model fitted to every row.",
}
SCOPE = "The bounds speak of rows like these, measured in the same way, and of no others."
KINDS = {
    "estimated": "An estimated bound is no theorem: it is calibrated by replaying tables whose answers are known.",
    "proved": "A proved bound is a theorem, which holds at any number of measurements.",
}


def assumptions_section(bounds: dict[str, Bound], audit: Audit | None = None) -> Section | None:
    if audit:
        bounds = bounds | {
            f"audited miss of {percent(audit.share)} of rows": audit.within,
            "audited error": audit.error,
        }
    bounds = {name: bound for name, bound in bounds.items() if math.isfinite(bound.upper)}
    parts: list[Part] = []
    if bounds:
        rows = [
            [name.capitalize(), figure(bound.upper, 3), f"{percent(bound.confidence)}, {bound.kind}"]
            for name, bound in bounds.items()
        ]
        terms = [MEANINGS.get(name) for name in bounds] + [KINDS.get(bound.kind) for bound in bounds.values()]
        users: dict[str, list[str]] = {}
        for name, bound in bounds.items():
            for assumption in bound.assumptions:
                users.setdefault(assumption, []).append(name)
        whose = lambda names: f" ({', '.join(names)})" * (len(names) < len(bounds))
        parts += [
            Table(["Bound", "At most", "Confidence"], rows, numeric=[1]),
            " ".join(dict.fromkeys(filter(None, terms))),
            Bullets([sentence(text + whose(names)) for text, names in users.items()] + [SCOPE]),
        ]
    parts += [" ".join(str(audit).splitlines())] if audit else []
    return Section("What the bounds assume", parts) if parts else None


def record_section(pool: Pool, ledger: Ledger, model: str | None) -> Section:
    entries, rows = ledger.entries, []
    for round in np.unique(entries.rounds)[-MOST_ROUNDS:].tolist():
        own = entries[entries.rounds == round]
        counts = (len(own), own.is_labelled.sum(), own.is_pending.sum())
        name = f"{round} ({ledger.designs[round - 1]})" if round else "not asked"
        rows.append([name, *(f"{count:,}" for count in counts)])
    rounds = [Table(["Round", "Rows", "Measured", "Pending"], rows, numeric=[1, 2, 3])] if rows else []
    facts = [("Model", model or "not fitted yet"), ("Rows", counts_of(ledger)), *column_facts(pool)]
    if pool.roles.target_weight or "target_weight" in pool.extras:
        facts.append(("Weighting", "Misses and effects count by each row's target weight"))
    return Section("The study", [Table([], facts), *rounds])


def counts_of(ledger: Ledger) -> str:
    counts = status(ledger)
    states = {"pending": counts.pending, "failed": counts.failed}
    others = "".join(f", {count:,} {state}" for state, count in states.items() if count)
    return f"{counts.labelled:,} of {counted(counts.rows, 'row')} measured{others}"


def column_facts(pool: Pool) -> list[tuple[str, str]]:
    roles, kinds = pool.roles, {"number": "Numbers", "date": "Dates", "boolean": "Yes or no", "category": "Categories"}
    names = {title: [column.name for column in pool.columns if column.kind == kind] for kind, title in kinds.items()}
    unused = [f"{column.name} ({column.note})" for column in pool.columns if column.kind == "set aside"]
    names["Not used"] = [*roles.ignore, *unused]
    return [(title, listing(columns, 20)) for title, columns in names.items() if columns]
