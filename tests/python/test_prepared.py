"""Prepared objects own their settings, and go to other processes."""

import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import phaseline as pl
import pytest
from support import DEVICE, noise

BEAM = {"energy": "15 keV", "distance": "5 cm", "pixel_size": "1 um", "material": "PMMA"}


def operations(device=DEVICE):
    flats, kernel = noise(2, 60, 70, seed=2), noise(3, 3)
    return [
        pl.Retriever(flats=flats, mask=flats[0] > 1.09, device=device, **BEAM),
        pl.Filter([{"convolve": {"kernel": kernel}}, "flip:y"], device=device),
    ]


@pytest.mark.parametrize(("first", "target"), [(0, 0), (0, 1), (1, 0)])
def test_out_may_overlap_the_input(first, target):
    propagator = pl.Propagator(pixel_size="1 um", device=DEVICE)

    def propagate(wave, out=None):
        return propagator(wave, energy="15 keV", distance="1 cm", out=out)

    for operation in (*operations(), pl.Filter("flip:y", device=DEVICE), propagate):
        frames = noise(4, 60, 70).astype(np.complex64 if operation is propagate else np.float32)
        expected = operation(frames[first : first + 3])
        assert (operation(frames[first : first + 3], out=frames[target : target + 3]) == expected).all()


def test_a_later_change_to_a_setting_does_not_leak_in():
    flats, kernel, distances = noise(2, 60, 70, seed=2), noise(3, 3), ["5 cm"]
    prepared = [
        pl.Retriever(flats=flats, mask=flats[0] > 1.09, device=DEVICE, **{**BEAM, "distance": distances}),
        pl.Filter([{"convolve": {"kernel": kernel}}, "flip:y"], device=DEVICE),
    ]
    flats *= 2
    kernel *= 2
    distances[0] = "1 cm"
    for operation, untouched in zip(prepared, operations(), strict=True):
        assert (operation(noise(60, 70)) == untouched(noise(60, 70))).all()


def test_they_survive_pickle_once_used():
    frames = list(noise(3, 60, 70))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for operation in operations():
            expected = [operation(frame) for frame in frames]
            assert np.array_equal(pool.map(operation, frames), expected)
    propagator, step = (
        pl.Propagator(pixel_size="1 um", device=DEVICE),
        {"energy": "9 keV", "distance": "1 cm"},
    )
    assert (propagator(frames[0], **step) == pickle.loads(pickle.dumps(propagator))(frames[0], **step)).all()


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_dask_maps_them_over_blocks(scheduler):
    dask_array = pytest.importorskip("dask.array")
    frames, paganin = noise(4, 60, 70), operations()[0]
    blocks = dask_array.from_array(frames, chunks=(2, -1, -1)).map_blocks(paganin, dtype=np.float32)
    assert (blocks.compute(scheduler=scheduler, num_workers=2) == paganin(frames)).all()


FORKS = """
import os, sys, numpy as np, phaseline
frame = np.random.default_rng(1).uniform(0.7, 1.1, (300, 300))
running = dict(device=sys.argv[1], threads=4)
used = [phaseline.Retriever(**running, **{beam}), phaseline.Filter("gaussian:sigma=2", **running)]
expected = [operation(frame) for operation in used]
if os.fork() == 0:
    import signal
    signal.alarm(60)
    assert all((operation(frame) == result).all() for operation, result in zip(used, expected))
else:
    assert all((operation(frame) == result).all() for operation, result in zip(used, expected))
    sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_a_used_one_works_after_fork():
    """The child also leaves in the usual way, through the destructors."""
    subprocess.run([sys.executable, "-c", FORKS.format(beam=BEAM), "cpu"], check=True)


@pytest.mark.skipif(DEVICE != "cuda", reason="this needs a GPU")
def test_a_forked_child_is_told_that_it_cannot_have_the_gpu():
    child = subprocess.run(
        [sys.executable, "-c", FORKS.format(beam=BEAM), "cuda"], capture_output=True, text=True
    )
    assert child.returncode == 1 and "DeviceError" in child.stderr and "spawn" in child.stderr


def test_a_call_from_its_own_progress_is_refused():
    smooth = pl.Filter("flip", progress=lambda done, total: smooth(noise(9, 9)), device=DEVICE)
    with pytest.raises(RuntimeError, match="its own `progress`"):
        smooth(noise(9, 9))
