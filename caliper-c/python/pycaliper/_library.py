"""Loads libcaliper.so, and declares those of its functions that do not take only strings."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from ctypes import c_bool, c_char_p, c_double, c_int, c_int64, c_uint, c_uint64, c_void_p
from pathlib import Path
from typing import Any

NAME = "libcaliper.so"


def load() -> ctypes.PyDLL:
    """Its calls are too short to be worth giving up the interpreter's lock."""
    try:
        # `cali record` or an extension module may have loaded a copy from another folder.
        return ctypes.PyDLL(NAME, mode=os.RTLD_NOLOAD)
    except OSError:
        # A wheel has it in the package, and `cali install` in the prefix.
        package = Path(__file__).resolve().parent
        folder = package if (package / NAME).exists() else package.parent.parent / "lib"
        # An MPI that is loaded later then calls through it.
        return ctypes.PyDLL(str(folder / NAME), mode=os.RTLD_GLOBAL)


SIGNATURES: dict[str, tuple[Any, list[Any]]] = {
    "cali_caliper_version": (c_char_p, []),
    "cali_rs_begin_at": (c_void_p, [c_void_p, c_char_p]),
    "cali_rs_end": (None, [c_void_p]),
    "cali_rs_begin_iteration": (None, [c_void_p, c_int64]),
    "cali_rs_end_iteration": (None, [c_void_p]),
    "cali_rs_set_global_int64": (None, [c_char_p, c_int64]),
    "cali_set_global_double_byname": (None, [c_char_p, c_double]),
    "cali_create_attribute": (c_uint64, [c_char_p, c_int, c_int]),
    "cali_begin": (None, [c_uint64]),
    "cali_end": (None, [c_uint64]),
    "cali_begin_int": (None, [c_uint64, c_int]),
    "cali_begin_double": (None, [c_uint64, c_double]),
    "cali_begin_string": (None, [c_uint64, c_char_p]),
    "cali_set_int": (None, [c_uint64, c_int]),
    "cali_set_double": (None, [c_uint64, c_double]),
    "cali_set_string": (None, [c_uint64, c_char_p]),
    "cali_ConfigManager_error": (c_bool, [c_void_p]),
}

library = load()
for name, (result, arguments) in SIGNATURES.items():
    function = getattr(library, name)
    function.restype, function.argtypes = result, arguments


class Site(ctypes.Structure):
    """`cali_rs_site`. A region's line tells which sampled functions belong below it."""

    _fields_ = (("file", c_char_p), ("line", c_uint), ("is_constant", c_uint), ("known", c_void_p))


@functools.cache
def site_at(file: str, line: int) -> object:
    return ctypes.byref(Site(text(file), line))


def site_of_caller() -> object:
    """Where the function that asks was called."""
    frame = sys._getframe(2)
    return site_at(frame.f_code.co_filename, frame.f_lineno or 0)


def text(words: str) -> bytes:
    if not isinstance(words, str):
        raise TypeError(f"expected a str, not {type(words).__name__}")
    return words.encode(errors="replace")


def answer(function: Any, *arguments: object) -> str:
    """Calls a function whose last argument is a `cali_SHROUD_array` for it to fill."""
    words = (c_char_p * 16)()
    function(*arguments, words)
    found = words[0] or b""
    library.cali_SHROUD_memory_destructor(words)
    return found.decode()
