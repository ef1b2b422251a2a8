"""The page to hand over."""

from pathlib import Path
from typing import Annotated

from typer import Option

from fewfit.cli.options import Confidence, Study
from fewfit.cli.render import say


def report(
    study: Study,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="An .html file.")] = Path("report.html"),
    target_error: Annotated[float | None, Option(metavar="E", help="Say whether this RMS error is reached.")] = None,
    target_gap: Annotated[float | None, Option(metavar="G", help="The same for a fixed model's gap.")] = None,
    label_range: Annotated[
        tuple[float, float] | None, Option("--range", metavar="LOW HIGH", help="For an audit, as in `fewfit audit`.")
    ] = None,
    confidence: Confidence = 0.95,
) -> None:
    """Write one web page that says how good the model is, how sure that is, and what to do next."""
    study.open().report(output, confidence=confidence, error=target_error, gap=target_gap, label_range=label_range)
    say(f"Wrote {output}. It needs no other file, and opens in any browser.")
