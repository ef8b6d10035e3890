"""Its argument is the library that is built from cases.c."""

import asyncio
import contextlib
import ctypes
import sys

from pycaliper import annotate_function, region
from pycaliper.config_manager import ConfigManager
from pycaliper.instrumentation import set_global_byname
from pycaliper.loop import Loop


@annotate_function()
def called_back():
    pass


@annotate_function("failing")
def fail():
    raise KeyError


@annotate_function()
def numbers():
    yield from range(2)


@annotate_function()
async def task(number):
    await asyncio.sleep(0)
    return number


async def both():
    return await asyncio.gather(task(1), task(2))


manager = ConfigManager("hatchet-region-profile(output=own.json)")
manager.start()
assert "runtime-report" in manager.check("runtime-reprot")
assert "spot" in manager.available_config_specs()
set_global_byname("cells", 2**40)
with region("main"):
    steps = Loop("steps")
    for index in numbers():
        steps.start_iteration(index)
        ctypes.CDLL(sys.argv[1]).call_back(ctypes.CFUNCTYPE(None)(called_back))
        steps.end_iteration()
    steps.end()
    with contextlib.suppress(KeyError):
        fail()
    assert asyncio.run(both()) == [1, 2]
manager.flush()
