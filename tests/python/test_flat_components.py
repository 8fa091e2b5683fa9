"""Flats fitted to each frame, for a beam whose stripes move."""

import numpy as np
import phaseline
import pytest
import tifffile
from scans import corrected
from support import DEVICE, refused, succeed

Y, X = np.mgrid[:120, :160]
PHOTONS, DARK = 40000, 100
BALL = np.exp(-0.5 * np.sqrt(np.maximum(1 - ((X - 70) ** 2 + (Y - 55) ** 2) / 35**2, 0)))


def exposures(count, transmission, seed, motion=1.0):
    """A multilayer's stripes move up and down, and the beam sways sideways."""
    random = np.random.default_rng(seed)
    up, across = motion * random.normal(size=(2, count, 1, 1))
    stripes = 1 + 0.15 * np.sin((Y + up) / 3.1 + X / 90) + 0.1 * np.sin((Y + up) / 5.3 + 1)
    beam = stripes * np.exp(-(((X - 80 - 3 * across) / 150) ** 2))
    return (DARK + random.poisson(PHOTONS * beam * transmission)).astype(np.uint16)


FLATS = exposures(40, 1, 1)
FRAMES = exposures(6, BALL, 2)


def test_components_take_the_error_down_to_the_noise():
    def error(**keywords):
        return np.std(corrected(FRAMES, flats=FLATS, darks=DARK, **keywords) - BALL)

    assert error() > 3 * PHOTONS**-0.5
    assert error(flat_components="auto") < 1.3 * PHOTONS**-0.5
    assert error(flat_components=5) < 1.3 * PHOTONS**-0.5


def test_a_still_beam_has_no_components():
    tifffile.imwrite("flats.tif", exposures(40, 1, 1, motion=0))
    tifffile.imwrite("frames.tif", exposures(2, BALL, 2, motion=0))
    line = f"retrieve frames.tif --flats flats.tif --darks {DARK} --method none"
    assert succeed(f"{line} -o a.tif --flat-components auto")["flat_components"] == 0
    succeed(f"{line} -o b.tif")
    np.testing.assert_allclose(phaseline.read("a.tif"), phaseline.read("b.tif"), rtol=1e-6)


@pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
@pytest.mark.parametrize("method", ["paganin", "generalized-paganin", "ctf", "nonlinear"])
@pytest.mark.parametrize("region", [None, "0,50,160,4"])
def test_every_method_takes_them(method, region):
    raw = {"flats": FLATS, "darks": DARK, "flat_components": 4}
    given = {"method": method, "fresnel_number": 0.5, "delta_beta": 20, "region": region, "device": DEVICE}
    expected = phaseline.retrieve(corrected(FRAMES[:2], **raw), **given)
    np.testing.assert_allclose(phaseline.retrieve(FRAMES[:2], **raw, **given), expected, atol=1e-4)


def test_too_few_flats_are_refused():
    tifffile.imwrite("flats.tif", FLATS[:2])
    tifffile.imwrite("frames.tif", FRAMES)
    line = "retrieve frames.tif --method none -o a.tif --flat-components 4"
    assert "at least 5" in refused(f"{line} --flats flats.tif")
    assert "flat" in refused(line)
