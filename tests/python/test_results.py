"""Results know what they hold, and calls say how far they are."""

import copy
import io
import pickle
import time

import numpy as np
import phaseline as pl
import pytest
from PIL import Image
from support import DEVICE, experiment, noise

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
ON = {"device": DEVICE}


@pytest.fixture(scope="module")
def scan():
    """Magnified twice, with pixels that are not square."""
    given = experiment(pixel_size=["2 um", "4 um"], height=24, photons=1e4)
    return pl.simulate(given, set={"source.distance": "5 cm", "scan.projections": 50}, **ON)


def facts(result):
    return result.quantity, result.unit, result.spacing_um


def test_each_function_says_what_it_gives(scan):
    beam = {"energy": "15 keV", "distance": "1 cm", "pixel_size": "3 um", "material": "Al", **ON}
    assert facts(scan.projections) == ("counts", "", (None, 2, 1))
    assert facts(scan.truth["PMMA"]) == facts(pl.retrieve(scan, **ON)) == ("thickness", "um", (None, 2, 1))
    assert (
        facts(scan.phase)
        == facts(pl.retrieve(scan, quantity="phase", **ON))
        == ("phase", "rad", (None, 2, 1))
    )
    assert facts(pl.reconstruct(scan, rows="0:24:3", **ON)) == ("mu", "1/cm", (6, 1, 1))
    assert facts(pl.Retriever(**beam)(noise(9, 9))) == ("thickness", "um", (3, 3))
    assert pl.retrieve(noise(9, 9), method="none", **ON).pixel_size is None
    pl.retrieve(scan, "t.tif", **ON)
    assert facts(pl.read("t.tif")) == ("thickness", "um", (None, 2, 1))
    assert pl.read("t.tif").pixel_size == ("1 um", "2 um")


def test_the_facts_follow_the_pixels_or_are_dropped(scan):
    truth = scan.truth["PMMA"]
    assert truth[3, ::-2, 4:].spacing_um == (4, 1) and truth[..., 5].spacing_um == (None, 2)
    assert truth[truth > 0].spacing_um == (None,) and truth[0].T.pixel_size is None
    for same in (truth.copy(), copy.deepcopy(truth), pickle.loads(pickle.dumps(truth))):
        assert facts(same) == facts(truth) and (same == truth).all()
    assert facts(pl.filter(truth, "bin:factor=2", **ON)) == ("thickness", "um", (None, 4, 2))
    assert facts(pl.filter(truth, "stretch", **ON)) == ("filtered", "", (None, 2, 1))
    assert type(truth * truth) is np.ndarray and type(truth.mean()) is np.float32
    scaled = truth.copy()
    scaled *= 1000
    assert facts(scaled) == ("", "", (None, 2, 1)) and scaled.max() == 1000 * truth.max()


def test_an_out_says_what_it_now_holds(scan):
    out = scan.projections.copy()
    pl.Filter("flip", **ON)(noise(*out.shape), out=out)
    assert facts(out) == ("", "", (None, None, None))
    pl.Retriever(energy="9 keV", distance="1 cm", pixel_size="3 um", material="Al", **ON)(out, out=out)
    assert facts(out) == ("thickness", "um", (None, 3, 3))


def test_a_raw_cone_scan_is_read_with_the_samples_pixel():
    pl.simulate(experiment(), "out", set={"source.distance": "5 cm"}, format="nxtomo", **ON)
    assert pl.read("out/scan.nx").spacing_um == pytest.approx((None, 0.5, 0.5))


def test_settings_that_contradict_the_arrays_pixel_get_a_warning(scan):
    beam = {"energy": "15 keV", "distance": "5 cm", "source_distance": "5 cm", "material": "Al", **ON}
    with pytest.warns(
        pl.PhaselineWarning, match="pixels of 2 um at the sample, and the settings make them 1 um"
    ):
        pl.retrieve(scan.projections[0], pixel_size=scan.projections.pixel_size, flats=1e4, **beam)


def test_a_result_is_drawn_as_the_commands_preview_is(scan):
    """That has the scale bar."""
    pl.retrieve(scan, "t.png", frames=0, **ON)
    drawn = Image.open(io.BytesIO(pl.retrieve(scan, **ON)[0]._repr_png_()))
    assert np.array_equal(drawn, Image.open("t.png"))
    assert Image.open(io.BytesIO(scan._repr_png_())).width > 1.9 * drawn.width
    assert scan.projections[0, 0]._repr_png_() is None


def test_progress_goes_to_a_function_or_to_standard_error(capsys):
    given, told = {**experiment(), "scan": {"projections": 20}}, []
    pl.simulate(given, progress=lambda *counts: told.append(counts), **ON)
    assert told[-1] == (20, 20) and told == sorted(set(told))

    class Slow:
        shape, dtype = (1, 9, 9), np.dtype("float32")

        def __getitem__(self, index):
            time.sleep(0.2)
            return noise(*self.shape)[index]

    for progress in (True, False):
        pl.retrieve(Slow(), method="none", progress=progress, **ON)
        assert ("phaseline: " in capsys.readouterr().err) == progress


def test_an_error_in_that_function_stops_the_work():
    def give_up(done, total):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        pl.simulate({**experiment(), "scan": {"projections": 100_000}}, "out", progress=give_up, **ON)
