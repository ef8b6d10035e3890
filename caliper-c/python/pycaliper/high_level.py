"""Regions that end by themselves, also when an exception passes."""

from __future__ import annotations

import functools
import inspect
import types
from collections.abc import Callable, Generator
from typing import Any, TypeVar, cast

from ._library import library, site_at, site_of_caller, text

_Function = TypeVar("_Function", bound=Callable[..., Any])
_begin, _end = library.cali_rs_begin_at, library.cali_end_region


class region:
    """A region for a `with` block. It belongs to its thread, so it must not span an `await`."""

    def __init__(self, name: str) -> None:
        self._name = text(name)

    def __enter__(self) -> None:
        _begin(site_of_caller(), self._name)

    def __exit__(self, *exception: object) -> None:
        _end(self._name)


def annotate_function(
    name: str | None = None, annotation_type: str = "region"
) -> Callable[[_Function], _Function]:
    """Makes a function a region, by default under its own name.

    A generator or coroutine is visited each time that it runs on after a `yield` or `await`.
    """
    if callable(name):
        raise TypeError("write @annotate_function(), with parentheses")
    if annotation_type not in ("region", "phase", "comm_region"):
        raise ValueError(f"annotation_type is region, phase or comm_region, not {annotation_type}")

    def decorate(function: _Function) -> _Function:
        if inspect.isasyncgenfunction(function):
            raise TypeError("an asynchronous generator cannot be a region; mark what it calls")
        label = text(name or function.__name__)
        code = getattr(inspect.unwrap(function), "__code__", None)
        site = site_at(code.co_filename, code.co_firstlineno) if code else site_of_caller()

        def call(*arguments: Any, **named: Any) -> Any:
            _begin(site, label)
            try:
                return function(*arguments, **named)
            finally:
                _end(label)

        def generate(*arguments: Any, **named: Any) -> Any:
            return (yield from _in_steps(site, label, function(*arguments, **named)))

        async def run(*arguments: Any, **named: Any) -> Any:
            return await _in_steps(site, label, function(*arguments, **named))

        wrapper: Callable[..., Any] = call
        if inspect.isgeneratorfunction(function):
            wrapper = generate
        elif inspect.iscoroutinefunction(function):
            wrapper = run
        return cast(_Function, functools.wraps(function)(wrapper))

    return decorate


@types.coroutine
def _in_steps(site: object, label: bytes, suspended: Any) -> Generator[Any, Any, Any]:
    """Like `yield from`, with the region open only while `suspended` runs."""
    resume, given = suspended.send, None
    while True:
        _begin(site, label)
        try:
            yielded = resume(given)
        except StopIteration as done:
            return done.value
        finally:
            _end(label)
        try:
            resume, given = suspended.send, (yield yielded)
        except BaseException as thrown:  # noqa: BLE001 (it is passed on)
            resume, given = suspended.throw, thrown
