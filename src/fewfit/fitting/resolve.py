"""From what the user passes as `model` to a Model."""

from typing import Any

from fewfit.bases.basis import Basis
from fewfit.bases.spelling import parse
from fewfit.fitting.choice import Choice
from fewfit.fitting.fixed import Fixed
from fewfit.fitting.model import Model


def resolve(model: Any, estimator: str = "assisted") -> Model:
    bases = _bases(["linear", "quadratic", "spline"] if model == "auto" else model)
    return Fixed(bases[0]) if len(bases) == 1 else Choice(tuple(bases))


def _bases(model: Any) -> list[Basis]:
    model = parse(model) if isinstance(model, str) else model
    return [model] if isinstance(model, Basis) else [basis for member in model for basis in _bases(member)]
