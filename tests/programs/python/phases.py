"""Spends time in each kind of activity, on every rank. Needs extension.cpp, built."""

import ctypes
import subprocess
import time

from mpi4py import MPI

SECONDS = 0.2
extension = ctypes.CDLL("./extension")
world = MPI.COMM_WORLD


def interpreted() -> None:
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        sum(range(1_000_000))


def serial() -> None:
    extension.serial_part(ctypes.c_double(SECONDS))


def parallel() -> None:
    extension.parallel_part(ctypes.c_double(SECONDS))


def read() -> None:
    subprocess.run(["sleep", str(SECONDS)], stdout=subprocess.PIPE, check=True)


def meet() -> None:
    world.Barrier()


def meet_late() -> None:
    time.sleep(SECONDS * world.rank)
    world.Barrier()


for phase in [interpreted, serial, parallel, read, meet, meet, meet, meet_late]:
    phase()
