"""The command as a process of its own, which may do what a library must not."""

import ctypes
import gc
import logging
import os
import signal
import sys
import warnings
from typing import NoReturn

from fastlink.cli import main

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h
_CORES_FOR_AN_ARENA = 4  # more would wait for its lock


class _WithoutPandas:
    """pyarrow imports pandas, if it is installed, merely to see whether a list is a Series."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command does not use pandas", name=name)


def _share_one_heap() -> None:
    """What Arrow or one thread frees can then serve numpy or another, and is not handed back to the system
    only to be faulted in again. That saves a quarter of the memory and a tenth of the time.
    """
    if mallopt := sys.platform == "linux" and getattr(ctypes.CDLL(None), "mallopt", None):
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        mallopt(_M_ARENA_MAX, 1 + len(os.sched_getaffinity(0)) // _CORES_FOR_AN_ARENA)
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)  # the most that it takes
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)


def run() -> NoReturn:
    # Importing the stack makes the collector walk the same objects again and again.
    gc.set_threshold(1_000_000)
    _share_one_heap()
    sys.meta_path.insert(0, _WithoutPandas())
    # A scheduler's stop ends the run as Ctrl-C does: tidily, and ready to resume.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A cluster's fault gets one message of ours. Dask logs its tracebacks only if the root has no handler.
    logging.getLogger().addHandler(logging.NullHandler())
    warnings.filterwarnings("ignore", r"(?s)Mismatched versions found.*\| distributed ")
    # Older versions of Dask report the pandas that this process hides, as the only row of their table.
    warnings.filterwarnings("ignore", r"(?s)Mismatched versions found.*-\+\n\| pandas +\| None [^\n]*\n\+")
    if "--quiet" not in sys.argv:
        kernels = logging.getLogger("fastlink_kernels")
        kernels.setLevel(logging.INFO)
        kernels.addHandler(logging.StreamHandler())
    try:
        status = main()
        sys.stdout.flush()
        sys.stderr.flush()
    except BrokenPipeError:  # whoever read the output, `head` say, has seen enough
        status = 1
    os._exit(status)  # every file is closed, and freeing the rest object by object only takes time
