"""The settings that settle what a file leaves open. This module imports nothing heavy, so that --help is quick."""

import warnings
from dataclasses import dataclass

from fewfit.errors import FewfitWarning


@dataclass(frozen=True)
class Reading:
    """Each field is the command line's option of that name. None leaves the matter to the file."""

    separator: str | None = None  # " " stands for any run of blanks
    decimal: str | None = None
    dates: str | None = None  # "dmy" or "mdy"
    missing: tuple[str, ...] = ()  # further marks of an empty cell
    header: int | None = None  # the line of the column names, or 0 if there are none
    worksheet: str | None = None
    encoding: str | None = None


def note(message: str) -> None:
    """Tell the user of a decision that the file did not spell out."""
    warnings.warn(message, FewfitWarning, stacklevel=2)
