"""What a release left behind is evidence only as long as nobody edits it."""

import hashlib
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]


def test_released_clients_and_stored_samples_are_unchanged():
    lines = (TESTS / "released/SHA256SUMS").read_text().splitlines()
    listed = {name: checksum for checksum, name in map(str.split, lines)}
    found = {
        file.relative_to(TESTS).as_posix(): hashlib.sha256(file.read_bytes()).hexdigest()
        for pattern in ("released/*/**/*", "stored/*/**/*")
        for file in TESTS.glob(pattern)
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert found == listed
