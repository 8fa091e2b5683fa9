"""The command of a wheel. It stands outside the package, so that the program starts without NumPy."""

import os
import signal
import sys


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "phaseline", "bin", "phaseline"), sys.argv)
