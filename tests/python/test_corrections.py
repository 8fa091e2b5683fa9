"""What is done to flats and darks before a scan is divided by them, and the plain correction."""

import subprocess
from pathlib import Path

import h5py
import numpy as np
import phaseline
import pytest
import tifffile
from scans import (
    ANGLES,
    DARK,
    FLAT,
    PROJECTIONS,
    TRANSMISSION,
    assert_right,
    corrected,
    counts,
    heard,
    write_nxtomo,
)
from support import DEVICE, finish, noise, refused, start, succeed, write_tiff

EXPOSURE = "instrument__detector__count_time"
STRENGTHS = np.array([1, 0.75, 0.5, 1, 0.25, 0.5])
VARYING = counts(TRANSMISSION, STRENGTHS[:, None, None])


@pytest.mark.parametrize(
    "labels",
    [
        {EXPOSURE: (0.2 * np.array([1, 0.5, 2, *STRENGTHS]), "s")},
        {"control__data": (200 * np.array([0, 0.5, 2, *STRENGTHS]), "mA")},
        {EXPOSURE: [1, 0.25, 1, *[2] * 6], "control__data": ([1, 2, 2, *STRENGTHS / 2], "A")},
        {EXPOSURE: [1, 0.25, 1, *[2] * 6], "control__data": ([1, 0.5, 2, *STRENGTHS], "counts")},
        {EXPOSURE: [1, 0.5, 2, *STRENGTHS], "control__data": [1, 0.5, 2, *STRENGTHS]},
        {EXPOSURE: [1, 0.5, 2, *STRENGTHS], "control__data": [200] * 9},
        {EXPOSURE: [1, 0.5, 2, *STRENGTHS], "control__data": ([200] * 9, "a.u.")},
    ],
)
def test_exposure_and_monitor(labels):
    write_nxtomo("a.nx", [DARK], [counts(1, 0.5), counts(1, 2)], VARYING, **labels)
    assert_right(corrected("a.nx"))
    assert_right(corrected("a.nx", frames="1::2", average="median"), slice(1, None, 2))
    unscaled = heard(corrected, "a.nx", normalize=False)[0]
    np.testing.assert_allclose(unscaled, TRANSMISSION * STRENGTHS[:, None, None] / 1.25, rtol=1e-6)


def test_the_scale_reaches_a_filter_and_raw_frames():
    write_nxtomo(
        "a.nx", [DARK], [FLAT], VARYING, after=[counts(1, 0.5)], control__data=([1, 1, *STRENGTHS, 0.5], "A")
    )
    beam = {"energy": "20keV", "distance": "5cm", "pixel_size": "1um", "material": "PMMA", "device": DEVICE}
    np.testing.assert_allclose(
        phaseline.retrieve("a.nx", **beam), phaseline.retrieve(TRANSMISSION, **beam), rtol=1e-4
    )
    out, _ = finish(start("retrieve a.nx --method none -o -", stdout=subprocess.PIPE))
    assert_right(np.frombuffer(out, np.float32).reshape(TRANSMISSION.shape))


def test_a_monitor_with_holes_is_not_used():
    write_nxtomo("a.nx", [DARK], [FLAT], control__data=([1, 1, 1, 0.9, 0, 1, 1, np.nan], "A"))
    result, warning = heard(corrected, "a.nx")
    assert_right(result)
    assert "monitor is not used" in warning


def test_a_monitor_with_more_values_than_frames_is_named():
    write_nxtomo("a.nx", [DARK], [FLAT], control__data=([1] * 20, "A"))
    result, warning = heard(corrected, "a.nx")
    assert_right(result)
    assert "20 values for 8 frames" in warning


def test_each_exposure_takes_its_own_darks():
    write_nxtomo("a.nx", [DARK, DARK + 60], [counts(1, 2, DARK + 60)], **{EXPOSURE: [1, 2, 2, *[1] * 6]})
    assert_right(corrected("a.nx"))


def test_frames_of_mixed_exposures_and_several_scans_take_their_own():
    times = np.array([1, 2, 1, 2, 2, 1])
    mixed = [
        counts(frame, time, DARK + 60 * (time - 1)) for frame, time in zip(TRANSMISSION, times, strict=True)
    ]
    write_nxtomo(
        "a.nx", [DARK, DARK + 60], [FLAT, counts(1, 2, DARK + 60)], mixed, **{EXPOSURE: [1, 2, 1, 2, *times]}
    )
    assert_right(corrected("a.nx"))
    write_nxtomo("b.nx", [DARK], [FLAT], PROJECTIONS[:3])
    write_nxtomo(
        "c.nx", [DARK + 200], [], counts(TRANSMISSION[3:], 2, DARK + 200), [counts(1, 2, DARK + 200)]
    )
    assert_right(corrected(["b.nx", "c.nx"]))


def test_constants_and_darks_for_the_flats():
    write_tiff("flat.tif", counts(dark=DARK + 60))
    write_tiff("flat_dark.tif", DARK + 60)
    write_tiff("dark.tif", DARK)
    assert_right(corrected(PROJECTIONS, flats="flat.tif", darks="dark.tif", flat_darks="flat_dark.tif"))
    assert_right(corrected(100 + 1000 * TRANSMISSION, flats=1100, darks=100.0))
    assert_right(corrected(100 + 1000 * TRANSMISSION, flats=1030, darks=100, flat_darks=30))
    write_tiff("1100", FLAT)
    assert_right(corrected(PROJECTIONS, flats="1100", darks="dark.tif"))


HALF_LIT = counts(np.arange(16) < 8)


@pytest.mark.parametrize(
    ("darks", "flats", "named"),
    [
        ([DARK, FLAT, DARK, DARK], [FLAT], "frame 1"),
        ([DARK, FLAT], [FLAT], "frame 1"),
        ([DARK, 0 * DARK, 0 * DARK], [FLAT], "frame 1"),
        ([FLAT, DARK, FLAT], [FLAT], "frame 0"),
        ([DARK, DARK, counts(0.05)], [FLAT], "frame 2"),
        ([DARK], [FLAT, FLAT, DARK, FLAT], "frame 3"),
        ([DARK], [FLAT, 0 * FLAT], "frame 2"),
        ([DARK], [DARK, DARK, FLAT], "frame 1"),
        ([DARK], [FLAT, HALF_LIT, FLAT], "frame 2"),
        ([DARK], [PROJECTIONS[0], *[FLAT] * 4], "frame 1"),
    ],
)
def test_an_odd_flat_or_dark_is_left_out_and_named(darks, flats, named):
    write_nxtomo("a.nx", darks, flats)
    result, warning = heard(corrected, "a.nx")
    assert_right(result)
    assert f"a.nx:/entry/instrument/detector/data, {named}" in warning
    assert np.abs(heard(corrected, "a.nx", screen=False)[0] - TRANSMISSION).max() > 0.005


def test_a_whole_series_of_flats_without_beam_is_left_out():
    result, warning = heard(corrected, write_nxtomo("a.nx", [DARK], [FLAT] * 3, after=[DARK] * 3))
    assert_right(result)
    assert "3 flats left out" in warning


@pytest.mark.parametrize("photons", [3, 100, 30000])
@pytest.mark.parametrize("frames", [3, 4, 30])
def test_noise_and_flicker_leave_nothing_out(photons, frames):
    random = np.random.default_rng(frames)
    for _ in range(10):
        flats = random.poisson(photons * random.normal(1, 0.02, (frames, 1, 1)) * np.ones((24, 32))) + 100
        darks = random.normal(100, 2, (frames, 24, 32))
        assert "left out" not in heard(corrected, flats[0], flats=flats, darks=darks)[1]


@pytest.mark.parametrize("top", [4095, 65535])
def test_saturation_is_named(top):
    level = np.full((40, 40), top // 2, np.uint16)
    clipped = level.copy()
    clipped[:2] = top
    tifffile.imwrite("scan.tif", [level, level, clipped], photometric="minisblack")
    write_tiff("clipped.tif", clipped)
    assert "scan.tif, frame 2: pixels are saturated" in heard(corrected, "scan.tif", flats=top)[1]
    assert "clipped.tif: pixels of the flat are saturated" in heard(corrected, level, flats="clipped.tif")[1]
    level[3, 3] = top
    assert heard(corrected, level, flats=level)[1] == ""


def test_raw_counts_with_an_empty_beam_need_no_flats():
    frame = np.full((8, 8), 60000.0)
    frame[4:] = 30000
    assert (corrected(frame, empty_beam="0,0,8,2")[4:] == 0.5).all()


@pytest.mark.parametrize(
    "text",
    [
        "{}\n{}\n{}\n{}\n{}\n{}\n",
        "# degrees\r\n{} {} {} {} {} {}",
        "[{}, {}, {}, {}, {}, {}]",
        "n,angle\n0,{}\n1,{}\n2,{}\n3,{}\n4,{}\n5,{}\n",
    ],
)
def test_angle_lists(text):
    angles = [0.0, 111.25, -42.5, 153.75, 85.0, 16.25]
    write_nxtomo("a.nx", [DARK], [FLAT], sample__rotation_angle=ANGLES)
    Path("angles.txt").write_text(text.format(*angles))
    corrected("a.nx", output="file.nx", angles="angles.txt", frames="1:")
    corrected("a.nx", output="list.nx", angles=np.array(angles), frames="1:")
    for name in ("file.nx", "list.nx"):
        with h5py.File(name) as file:
            assert list(file["entry0000/sample/rotation_angle"]) == angles[1:]
    Path("angles.txt").write_text("0\n90\n")
    assert "2 angles for 6 projections" in refused("retrieve a.nx --method none --angles angles.txt -o t.nx")


def test_the_plain_correction_asks_only_for_what_its_quantity_needs():
    dark = np.float32([[1e-7, 0.5, 1]] * 2)
    assert (corrected(dark) == dark).all()
    np.testing.assert_allclose(
        corrected(TRANSMISSION, quantity="attenuation"), -np.log(TRANSMISSION), rtol=1e-5
    )
    mu = phaseline.material("Al", energy="20keV")["mu_per_m"]
    np.testing.assert_allclose(
        corrected(TRANSMISSION, material="Al", energy="20keV"), -1e6 * np.log(TRANSMISSION) / mu, rtol=1e-5
    )
    with pytest.raises(phaseline.InputError, match="energy is not known"):
        corrected(TRANSMISSION, material="Al")
    write_nxtomo("a.nx", [DARK], [FLAT])
    succeed("retrieve a.nx --method none -o t.nx")
    assert not {"energy_kev", "distance_m", "pixel_size_m"} & phaseline.info("t.nx").keys()


@pytest.mark.parametrize("top", [0, 30, 500, 984])
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "none"},
        {},
        {"method": "generalized-paganin", "zingers": 0.1, "mask": "mask.tif"},
        {"unsharp_sigma": 2, "unsharp_coefficient": 1, "padding": "reflect", "empty_beam": "0,450,8,8"},
    ],
)
def test_a_region_has_the_values_of_the_whole_frame(top, settings):
    frames = noise(2, 1000, 48) * np.linspace(500, 1000, 1000, dtype=np.float32)[:, None]
    tifffile.imwrite("scan.tif", frames, compression="zlib", rowsperstrip=37)
    write_tiff("flat.tif", 1000 * noise(1000, 48, seed=2))
    write_tiff("mask.tif", (noise(1000, 48, seed=3) > 1.09).astype(np.uint8))
    beam = {
        "energy": "20keV",
        "distance": "10cm",
        "pixel_size": "1um",
        "delta_beta": 500,
        "flats": "flat.tif",
        "darks": 3,
        "device": DEVICE,
    }
    whole = phaseline.retrieve("scan.tif", **beam, **settings)
    part = phaseline.retrieve("scan.tif", **beam, **settings, region=f"5,{top},40,16")
    np.testing.assert_allclose(part, whole[:, top : top + 16, 5:45], atol=2e-5)


def test_a_region_reads_only_its_rows():
    with h5py.File("a.h5", "w") as file:
        data = file.create_dataset("data", (3, 1000, 16), "f4", chunks=(1, 100, 16))
        # The first and the last frame are looked at whole, for their levels.
        data[::2] = data[1, 400:600] = 0.5
    assert (corrected("a.h5", region="0,492,16,16") == 0.5).all()
