"""Regions, metadata and attributes, by name."""

from __future__ import annotations

from numbers import Integral

from ._library import library, site_of_caller, text
from .annotation import Annotation


def begin_region(name: str) -> None:
    library.cali_rs_begin_at(site_of_caller(), text(name))


def end_region(name: str) -> None:
    library.cali_end_region(text(name))


begin_phase = begin_comm_region = begin_region
end_phase = end_comm_region = end_region


def set_global_byname(name: str, value: str | float) -> None:
    """Adds metadata to the run."""
    if isinstance(value, str):
        library.cali_set_global_string_byname(text(name), text(value))
    elif isinstance(value, (int, Integral)) and abs(int(value)) < 2**63:
        library.cali_rs_set_global_int64(text(name), int(value))
    else:
        library.cali_set_global_double_byname(text(name), float(value))


def begin_byname(name: str, value: str | float | None = None) -> None:
    Annotation(name).begin(value)


def set_byname(name: str, value: str | float) -> None:
    Annotation(name).set(value)


def end_byname(name: str) -> None:
    Annotation(name).end()
