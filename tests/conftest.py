"""The suite runs once for each back end, which PHASELINE_TEST_DEVICE names."""

import phaseline
import pytest
from support import DEVICE


def pytest_sessionstart():
    if DEVICE == "cuda" and "cuda_unavailable" in (found := phaseline.info()):
        print(f"skipped: {found['cuda_unavailable']}")
        pytest.exit("no GPU", 77)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
