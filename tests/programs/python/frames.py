"""Runs Python in all the ways that make its frames hard to read. Needs extension.cpp, built.

The time of each function that has a line marked `hot` belongs to that line. They read their
processor time seldom; busy.h says why.
"""

import ctypes
import threading
import time
from collections.abc import Iterator
from fractions import Fraction
from time import thread_time as now

SECONDS = 0.12
extension = ctypes.CDLL("./extension")
Callback = ctypes.CFUNCTYPE(None)


def plain() -> None:
    end = now() + SECONDS
    while now() < end:
        _ = max(
            0,
            sum(range(1_000_000)),  # hot
        )


class Größe:
    def __init__(self) -> None:
        for _ in self.数える():
            pass

    def 数える(self) -> Iterator[int]:
        end = now() + SECONDS
        while now() < end:
            yield sum(range(1_000_000))  # hot

    def __matmul__(self, _: int) -> None:
        """An operator so rare that the compiler moves it out of the interpreter's loop."""
        extension.relay(Callback(called_back))


def called_back() -> None:
    plain()
    extension.serial_part(ctypes.c_double(SECONDS))


def descend(depth: int) -> None:
    if depth > 0:
        descend(depth - 1)
    else:
        plain()


def uses_library() -> None:
    end = now() + SECONDS
    while now() < end:
        for _ in range(1000):
            Fraction(314159265358979, 10**14).limit_denominator(10**9)  # hot


def sleeper() -> None:
    time.sleep(3 * SECONDS)  # hot


def worker() -> None:
    plain()


def with_threads() -> None:
    threads = [threading.Thread(target=target) for target in (sleeper, worker)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def makes_code() -> None:
    """`made_N` stands on line N, and takes the memory of the one before it."""
    for line in range(1, 301):
        source = "\n" * (line - 1) + f"def made_{line}(): sum(range(40_000))"
        names = {}
        exec(compile(source, "made.py", "exec"), names)  # noqa: S102
        names.pop(f"made_{line}")()


def imports() -> None:
    import asyncio  # noqa: F401  # hot


def main() -> None:
    Größe() @ 1
    descend(700)
    uses_library()
    with_threads()
    makes_code()
    imports()
    print("done")


main()
