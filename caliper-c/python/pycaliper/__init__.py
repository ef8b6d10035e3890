"""Annotations for caliper-rs, under the names of the Python bindings of LLNL's Caliper."""

from . import annotation, config_manager, high_level, instrumentation, loop, types
from ._library import library, text
from .high_level import annotate_function, region
from .instrumentation import begin_region, end_region

__all__ = [
    "annotate_function",
    "annotation",
    "begin_region",
    "config_manager",
    "config_preset",
    "end_region",
    "high_level",
    "init",
    "instrumentation",
    "is_initialized",
    "loop",
    "region",
    "types",
]
__version__: str = library.cali_caliper_version().decode()


def init() -> None:
    """Does nothing, since the library starts when this package is imported."""


def is_initialized() -> bool:
    return True


def config_preset(key: str, value: str) -> None:
    """Only warns that Caliper's variable has no effect here."""
    library.cali_config_preset(text(key), text(value))
