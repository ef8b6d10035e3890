"""Attributes: keys whose values a program begins, sets and ends."""

from __future__ import annotations

from ._library import library, text
from .types import CALI_ATTR_DEFAULT


class Annotation:
    """Its values are regions with `CALI_ATTR_NESTED`, and metadata with `CALI_ATTR_GLOBAL`."""

    def __init__(self, name: str, opt: int = CALI_ATTR_DEFAULT) -> None:
        self._id: int = library.cali_create_attribute(text(name), 0, opt)

    def begin(self, value: str | float | None = None) -> Annotation:
        if value is None:
            library.cali_begin(self._id)
        else:
            self._call("cali_begin", value)
        return self

    def set(self, value: str | float) -> Annotation:
        self._call("cali_set", value)
        return self

    def end(self) -> None:
        library.cali_end(self._id)

    def _call(self, action: str, value: str | float) -> None:
        if isinstance(value, str):
            getattr(library, f"{action}_string")(self._id, text(value))
        elif isinstance(value, int) and abs(value) < 2**31:
            getattr(library, f"{action}_int")(self._id, value)
        else:
            getattr(library, f"{action}_double")(self._id, float(value))
