"""A progress bar on standard error for passes over a pool that take long enough to wonder about."""

import sys
import time
from collections.abc import Iterable, Iterator

from fewfit.rows import T

PATIENCE = 1.5  # seconds before the bar appears


def tracked(steps: Iterable[tuple[int, T]], total: int, title: str = "") -> Iterator[T]:
    """Yield the result of each (rows, result) step. Where there is no terminal, only the finished bar is printed."""
    steps, begun, done = iter(steps), time.monotonic(), 0
    for rows, result in steps:
        yield result
        done += rows
        if done < total and time.monotonic() - begun > PATIENCE:
            break
    else:
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(file=sys.stderr), redirect_stdout=False) as bar:
        task = bar.add_task(title or f"Scanning {total:,} rows", total=total, completed=done)
        for rows, result in steps:
            yield result
            bar.advance(task, rows)
