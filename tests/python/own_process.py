"""For tests that change what lasts as long as the process, such as its plugins."""

import functools
import os
import pickle
import subprocess
import sys
from pathlib import Path


def in_own_process(test):
    """Runs the test in a new interpreter, which must also exit cleanly. Arguments are pickled."""
    program = (
        f"import pickle, sys, {test.__module__} as module\n"
        f"module.{test.__name__}.__wrapped__(**pickle.load(sys.stdin.buffer))"
    )

    @functools.wraps(test)
    def run(**arguments):
        path = os.pathsep.join([str(Path(__file__).parent), os.environ["PYTHONPATH"]])
        done = subprocess.run(
            [sys.executable, "-c", program],
            input=pickle.dumps(arguments),
            env=os.environ | {"PYTHONPATH": path},
            capture_output=True,
        )
        assert (done.returncode, done.stderr.decode()) == (0, ""), done.stderr.decode()

    return run
