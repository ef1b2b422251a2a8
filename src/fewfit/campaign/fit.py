"""The model of a campaign's labels, with its bounds."""

from functools import cached_property
from typing import Any

from fewfit.bounds.bound import Bound
from fewfit.bounds.gap import estimated_gap
from fewfit.campaign.ledger import Ledger
from fewfit.fitting.model import Model
from fewfit.rows import Array
from fewfit.tables.pool import Pool


class Fit:
    def __init__(self, model: Model, pool: Pool, ledger: Ledger, confidence: float) -> None:
        self.pool, self.ledger, self.confidence = pool, ledger, confidence
        self.labelled = ledger.labelled(pool)
        self.fitted = model.fit(pool, self.labelled)

    def predict(self, rows: Any = None) -> Array:
        """For the rows of a table, or of the pool."""
        return self.pool.apply(self.fitted.predict, rows)

    @cached_property
    def gap(self) -> Bound:
        if self.fitted.projection is None:
            return Bound.absent("Only a fixed model has a gap.", self.confidence)
        return estimated_gap(self.fitted.projection, self.labelled, self.confidence, self.pool.size)
