import csv
import json
import os
import re
import shlex
import struct
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
DEVICE = os.environ.get("PHASELINE_TEST_DEVICE", "cpu")
BUILD = Path(os.environ.get("PHASELINE_BUILD_DIR", ROOT / "build")).resolve()
PROGRAM = str(BUILD / "bin/phaseline")
SPHERE = ROOT / "configs/sphere.yaml"
BEAM = "--energy 15keV --distance 5cm --pixel-size 1um --material PMMA"
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # The same, for Open MPI 5.
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}


def shared(name):
    path = Path(os.environ.get("PHASELINE_SHARED_DIR", ROOT.parent / "shared"), name)
    if not path.exists():
        pytest.skip(f"there is no {path}")
    return path


def start(line, ranks=1, **streams):
    launcher = ["mpirun", "-n", str(ranks)] if ranks > 1 else []
    words = [*launcher, PROGRAM, *shlex.split(line), "--device", DEVICE]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen(words, env={**os.environ, **MPI_ENVIRONMENT}, **pipes)


def finish(process, status=0, given=None):
    out, err = process.communicate(given, timeout=300)
    assert process.returncode == status, err.decode()
    return out, err.decode()


def succeed(line, ranks=1):
    return json.loads(finish(start(f"{line} --json", ranks))[0])


def refused(line):
    """The one line of a refusal, which must leave the folder as it was."""
    before = sorted(Path().rglob("*"))
    _, err = finish(start(line), 2)
    assert err.count("\n") == 1
    assert sorted(Path().rglob("*")) == before
    return err


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def tiff_bytes(image):
    """A plain TIFF with its directory first, so that it parses before its pixels are there."""
    height, width = image.shape
    kind = {"u": 1, "i": 2, "f": 3}[image.dtype.kind]
    tags = {
        256: width,
        257: height,
        258: 8 * image.itemsize,
        259: 1,
        262: 1,
        273: 128,
        278: height,
        279: image.nbytes,
        339: kind,
    }
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    return (struct.pack("<2sHIH", b"II", 42, 8, len(tags)) + entries).ljust(128, b"\0") + image.tobytes()


def write_tiff(name, image):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(tiff_bytes(image))
    return image


def noise(*shape, seed=1):
    return np.random.default_rng(seed).uniform(0.7, 1.1, shape).astype(np.float32)


def experiment(sample=None, **detector):
    return {
        "source": {"energy": "15 keV"},
        "sample": [{"shape": "sphere", "radius": "20 um", "material": "PMMA"}] if sample is None else sample,
        "detector": {"distance": "5 cm", "pixel_size": "1 um", "width": 96, "height": 80, **detector},
    }


def write_experiment(name, document):
    Path(name).write_text(json.dumps(document))


def rows_of(folder):
    with open(f"{folder}/results.csv", newline="") as table:
        return list(csv.DictReader(table))


def report_of(folder):
    page = Path(folder, "report.html").read_text()
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])
