"""Options that several commands share, declared once.

A parameter annotated `Annotated[T, Group(make)]` stands for all the parameters of `make`, and receives its result.
If `make` is a generator, it yields the result and stays open while the command runs.
"""

import inspect
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any


@dataclass(frozen=True)
class Group:
    make: Callable[..., Any]


def flattened(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command as Typer needs it, with a parameter for each option."""
    parameters = _parameters(command)

    @wraps(command)
    def flat(**values: Any) -> Any:
        with ExitStack() as stack:
            return _call(command, values, stack)

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat


def _group(parameter: inspect.Parameter) -> Group | None:
    return next((mark for mark in getattr(parameter.annotation, "__metadata__", ()) if isinstance(mark, Group)), None)


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    flat = []
    for parameter in inspect.signature(function).parameters.values():
        group = _group(parameter)
        flat += _parameters(group.make) if group else [parameter.replace(kind=parameter.KEYWORD_ONLY)]
    return flat


def _call(function: Callable[..., Any], values: dict[str, Any], stack: ExitStack) -> Any:
    arguments = {
        name: _call(group.make, values, stack) if (group := _group(parameter)) else values[name]
        for name, parameter in inspect.signature(function).parameters.items()
    }
    if inspect.isgeneratorfunction(function):
        return stack.enter_context(contextmanager(function)(**arguments))
    return function(**arguments)
