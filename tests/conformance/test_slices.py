"""`reconstruct` on the reference sinograms and the measured scans."""

import numpy as np
import phaseline
import pytest
import yaml
from scipy import ndimage
from support import DEVICE, shared, succeed


def case_of(name):
    return yaml.safe_load(shared("reference/tomography/cases.yaml").read_text())["cases"][name]


def image(name):
    return phaseline.read(shared(f"reference/tomography/{name}"))[0].astype(float)


def radii(size):
    line = np.arange(size) - (size - 1) / 2
    return np.hypot(line, line[:, None])


def error_and_gain(case, transmission, **settings):
    angles = case["angles"]["step_deg"] * np.arange(case["angles"]["count"])
    given = {"angles": angles, "method": "none", "size": case["slice_size"], "device": DEVICE, **settings}
    summary = phaseline.reconstruct(transmission[:, None], "slice.tif", overwrite=True, **given)
    assert summary["axis_px"] == pytest.approx(case["centre"], abs=0.1)
    inside = radii(case["slice_size"]) <= case["error_radius"]
    found, truth = phaseline.read("slice.tif")[0][inside], image(case["truth"])[inside]
    return 100 * np.linalg.norm(found - truth) / np.linalg.norm(truth), found @ truth / (truth @ truth)


@pytest.mark.parametrize("direct", [False, True])
def test_the_ellipses(direct):
    case = case_of("ellipses")
    error, gain = error_and_gain(case, np.exp(-image(case["sinogram"])), direct=direct)
    assert error < 3.4
    assert gain == pytest.approx(1, abs=0.005)


def test_the_half_acquisition():
    case = case_of("half")
    assert error_and_gain(case, image(case["transmission"]), filter="cosine")[0] < 6.8


def test_the_stripes():
    case, striped = case_of("ellipses"), case_of("stripes")
    photons = striped["photons_per_pixel"]
    noisy = np.random.default_rng(1).poisson(photons * np.exp(-image(case["sinogram"]))) / photons
    error = error_and_gain(case, image(striped["transmission"]), remove_stripes=True)[0]
    assert error < 1.15 * error_and_gain(case, noisy)[0]


def test_the_tooth():
    line = f"reconstruct {shared('samples/hdf5/tooth.h5')} --method none"
    succeed(f"{line} -o given.tif --axis 295")
    binned = phaseline.read("given.tif")[0].reshape(320, 2, 320, 2).mean(axis=(1, 3))
    inside, theirs = radii(320) <= 140, image("tooth_slice.tif")
    assert np.linalg.norm((binned - theirs)[inside]) < 0.05 * np.linalg.norm(theirs[inside])

    def rings(name, flags):
        """The fine structure of the median along each half circle."""
        assert 295 < succeed(f"{line} -o {name} {flags}")["axis_px"] < 296.3
        turn, radius = np.linspace(0, 2 * np.pi, 720, endpoint=False)[:, None], np.arange(4, 290)
        places = 319.5 + radius * np.array([np.sin(turn), np.cos(turn)])
        polar = ndimage.map_coordinates(phaseline.read(name)[0], places, order=1)
        return np.median(np.diff(polar).reshape(2, 360, -1), axis=1).std()

    assert rings("clean.tif", "--remove-stripes") < rings("plain.tif", "") / 2.5


def test_a_scan_that_shows_nothing_says_so():
    summary = succeed(f"reconstruct {shared('samples/hdf5/k11-18014.nxs')} --method none -o a.tif")
    assert not summary["axis_found"] or summary["axis_px"] == pytest.approx(12.5, abs=0.5)
    assert summary["axis_found"] or "may well be wrong" in " ".join(summary["warnings"])
