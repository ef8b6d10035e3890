"""Loops whose iterations are timed."""

from __future__ import annotations

from ._library import library, site_of_caller, text


class Loop:
    """A region from here until `end`. `loop-report` and `per_iteration` show its iterations."""

    def __init__(self, name: str) -> None:
        self._region: int | None = library.cali_rs_begin_at(site_of_caller(), text(name))

    def start_iteration(self, index: int) -> None:
        library.cali_rs_begin_iteration(self._region, index)

    def end_iteration(self) -> None:
        library.cali_rs_end_iteration(self._region)

    def end(self) -> None:
        library.cali_rs_end(self._region)
        self._region = None
