"""BLAS's threads. On small matrices they cost more than they give, above all while other programs want the cores."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number that it had. Also a decorator."""
    libraries = _blas("scipy.linalg" in sys.modules)
    threads = max((library.num_threads for library in libraries.lib_controllers), default=1)
    with libraries.limit(limits=1):
        yield threads


@cache
def _blas(with_scipy: bool) -> Any:
    """Finding the libraries is slow, so it is repeated only once SciPy has loaded its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
