"""`tune` and adaptive smoothing on the reference data."""

import numpy as np
import phaseline
import pytest
from notebooks import pictures_in, run_tutorial
from scipy import ndimage
from support import DEVICE, report_of, rows_of, shared, succeed

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")


@pytest.mark.parametrize(
    ("name", "beam", "ratio"),
    [("odd", ("20 keV", "0.1 m", "1.6 um"), 295.8), ("even", ("15 keV", "0.06 m", "3.25 um"), 136.3)],
)
def test_tune_on_the_references(name, beam, ratio):
    image = shared(f"reference/retrieval/{name}.tif")
    found = phaseline.tune(
        image, "out", **dict(zip(("energy", "distance", "pixel_size"), beam, strict=True)), device=DEVICE
    )
    assert 1 / 1.4 < found["delta_beta"] / ratio < 1.4
    assert succeed(f"retrieve {image} -o t.tif --config out/best.yaml")["delta_beta"] == pytest.approx(
        found["delta_beta"], rel=1e-3
    )
    assert len(rows_of("out")) == len(report_of("out")["scenes"]) == 25


def test_tune_answers_on_the_measured_rods():
    sample, flat = (shared(f"samples/radiographs/four_rods_{name}.tif") for name in ("sample", "reference"))
    found = succeed(f"tune {sample} --flats {flat} --energy 25keV --distance 0.7m --pixel-size 6.5um")
    # Their authors took PMMA's value, and only one of the rods is smooth.
    assert found["delta_beta"] == pytest.approx(2335, rel=0.25)


def test_the_tutorial_on_measured_data_runs(monkeypatch):
    files = [shared("samples/hdf5/tooth.h5"), shared("samples/radiographs/spider_hair_hologram.tiff")]
    assert pictures_in(run_tutorial("measured", monkeypatch, [file.resolve() for file in files])) == 5


def test_tune_finds_the_spider_hairs_fresnel_number():
    hologram = shared("samples/radiographs/spider_hair_hologram.tiff")
    found = succeed(f"tune {hologram} -o out --estimate distance --energy 11keV --pixel-size 104.735263nm")
    assert (found["fresnel_number"], found["distance_m"]) == pytest.approx((1.234e-3, 0.07888), rel=0.02)
    assert succeed(f"tune {hologram} --estimate distance")["distance_m"] is None


def test_adaptive_smoothing_of_chandra_keeps_counts_and_sources():
    counts = phaseline.read(shared("samples/radiographs/chandra_sgra_4683_counts.tif"))[0]
    smooth = phaseline.filter(counts, "adaptive:threshold=10,max-radius=16", device=DEVICE)
    assert smooth.sum(dtype=float) == pytest.approx(13586, rel=1e-5)
    assert smooth.min() >= 0
    assert smooth.max() > 0.8 * ndimage.uniform_filter(counts.astype(float), 3).max()
    faint = ndimage.maximum_filter(smooth, 9) < 0.3
    assert np.diff(smooth)[faint[:, 1:]].std() < 0.1 * np.diff(counts.astype(float))[faint[:, 1:]].std()
    assert (
        phaseline.filter(counts, "adaptive:threshold=10,max-radius=16", device=DEVICE, threads=3) == smooth
    ).all()
