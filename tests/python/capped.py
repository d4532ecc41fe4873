"""Runs a test in a process of its own, with a cap on its memory and processor time."""

import functools
import importlib
import os
import pickle
import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

# Threads and Arrow's allocator reserve addresses that they never use.
SPARE_ADDRESSES = 4 << 30


def capped(megabytes, seconds):
    """The caps hold for the programs that the test starts, too. It runs in an empty folder."""

    def decorate(test):
        @functools.wraps(test)
        def run(**arguments):
            job = pickle.dumps((test.__module__, test.__name__, arguments, megabytes, seconds))
            with tempfile.TemporaryDirectory() as folder:
                done = subprocess.run(
                    [sys.executable, "-X", "faulthandler", __file__],
                    input=job,
                    cwd=folder,
                    env=os.environ | {"ISOPLAN_THREADS": "2", "OMP_NUM_THREADS": "2"},
                    timeout=20 * seconds,  # For a test that waits for ever.
                )
            assert done.returncode == 0

        return run

    return decorate


def main(module, name, arguments, megabytes, seconds):
    addresses = (megabytes << 20) + SPARE_ADDRESSES
    resource.setrlimit(resource.RLIMIT_AS, (addresses, addresses))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    getattr(importlib.import_module(module), name).__wrapped__(**arguments)
    # getrusage would count the memory of the process that started this one.
    own = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    peak = max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) >> 10
    assert peak < megabytes, f"{peak} MB were in use at once"


if __name__ == "__main__":
    main(*pickle.load(sys.stdin.buffer))
