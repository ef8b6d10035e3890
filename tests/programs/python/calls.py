"""Calls Open MPI through ctypes, on the main thread and on another, from the same native stacks."""

import ctypes
import threading

ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
mpi = ctypes.CDLL(None)
world = ctypes.byref(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world"))
SERIALIZED = 2


def ask() -> None:
    mpi.MPI_Barrier(world)


def twice() -> None:
    ask()
    ask()


def both() -> None:
    for _ in range(3):
        ask()
        twice()


mpi.MPI_Init_thread(None, None, SERIALIZED, ctypes.byref(ctypes.c_int()))
both()
thread = threading.Thread(target=both)
thread.start()
thread.join()
mpi.MPI_Finalize()
