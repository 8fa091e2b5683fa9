"""Scans as facilities and scanners leave them, written here from the keys that their programs use."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import h5py
import numpy as np
import phaseline
import pytest
import tifffile
from scans import (
    ANGLES,
    BEAM,
    DARK,
    FLAT,
    PROJECTIONS,
    TRANSMISSION,
    assert_right,
    corrected,
    counts,
    heard,
    write_edf,
    write_hdf5,
    write_nxtomo,
    write_series,
)
from support import DEVICE, experiment, refused, succeed, write_tiff

TOMCAT_LOG = """User ID : e11218
FAST-TOMO scan of sample rock_B1 started on Fri Mar 13 10:02:11 2015
--------------------Beamline Settings-------------------------
Ring current [mA]           : 401.6
Beam energy  [keV]          : 21.000
--------------------Detector Settings-------------------------
Actual pixel size [um]      : 0.65
------------------------Scan Settings-------------------------
Number of projections        : 6
Number of darks              : 2
Number of flats              : 2
Number of inter-flats        : 0
Rot Y min position   [deg]   : -0.0
Rot Y max position   [deg]   : 150.000
Angular step [deg]           : 30.001
"""
#: A beam that falls evenly to a half over the scan.
FALLING = counts(TRANSMISSION, np.linspace(1, 0.5, 6)[:, None, None])


def assert_facts(name, **expected):
    found = phaseline.info(name)
    assert {key: found[key] for key in expected} == {
        key: pytest.approx(value) for key, value in expected.items()
    }


def write_tomcat():
    write_series("rock/tif/rock_B1{:04}.tif", [DARK, DARK, FLAT, FLAT, *FALLING, *[counts(1, 0.5)] * 2], 1)
    Path("rock/tif/rock_B1.log").write_text(TOMCAT_LOG)


@pytest.mark.parametrize("name", ["rock", "rock/tif", "rock/tif/rock_B1.log"])
def test_tomcat(name):
    write_tomcat()
    result, warning = heard(corrected, name)
    np.testing.assert_allclose(result, TRANSMISSION, atol=2e-4)
    assert "flats disagree by over a quarter" in warning
    assert_facts(
        name, layout="TOMCAT", energy_kev=21, pixel_size_m=[0.65e-6] * 2, angles_deg=list(ANGLES), flats=4
    )


def test_a_missing_projection_shifts_no_angle_and_a_surplus_is_refused():
    write_tomcat()
    os.remove("rock/tif/rock_B10006.tif")
    found, warning = heard(phaseline.info, "rock")
    assert found["angles_deg"] == [0, 60, 90, 120, 150]
    assert "only the 5" in warning
    write_tiff("rock/tif/rock_B10013.tif", FLAT)
    assert "--layout plain" in refused("retrieve rock --method none -o t.tif")
    assert heard(phaseline.info, "rock/tif", layout="plain")[0]["frames"] == 12


@pytest.mark.parametrize("inputs", ["scan", "scan/s_*.tif", [f"scan/s_{i}.tif" for i in range(8)]])
def test_flats_and_darks_are_never_projections_too(inputs):
    write_series("scan/s_{}.tif", [DARK, FLAT, *PROJECTIONS])
    assert_right(corrected(inputs, darks="scan/s_0.tif", flats="scan/s_1.tif"))


def write_esrf(**dark_keys):
    for i, frame in enumerate([*PROJECTIONS, FLAT, FLAT]):
        write_edf(f"s_/s_{i:04}.edf", frame, motor_mne="sx srot", motor_pos=f"1.5 {29.9 * i}")
    write_edf("s_/darkend0000.edf", 4 * DARK, **dark_keys)
    for position in (0, 6):
        write_edf(f"s_/refHST{position:04}.edf", FLAT.astype(np.float32))
    Path("s_/s_.info").write_text(
        "Energy=   19\n\nDistance= 50\nPixelSize= 0.7\nTOMO_N=  6\nDARK_N= 4\nScanRange= 180\n"
    )


@pytest.mark.parametrize("dark_keys", [{"no_summed": 4}, {}])
def test_esrf(dark_keys):
    write_esrf(**dark_keys)
    assert_right(corrected("s_"))
    assert_facts(
        "s_", energy_kev=19, distance_m=0.05, pixel_size_m=[0.7e-6] * 2, angles_deg=list(29.9 * np.arange(6))
    )
    assert_right(corrected("s_/s_000[0-5].edf", flats="s_/refHST*", darks="s_/darkend0000.edf"))


def test_esrf_prefers_raw_flats_and_heeds_the_ring_current():
    write_esrf()
    for i, frame in enumerate(FALLING):
        write_edf(f"s_/s_{i:04}.edf", frame, counter_mne="mon srcur", counter_pos=f"3 {200 - 20 * i}")
    for name in ("ref0000_0000", "ref0001_0000", "ref0000_0006"):
        write_edf(f"s_/{name}.edf", counts(1, 0.25), SRCUR=50)
    np.testing.assert_allclose(corrected("s_"), TRANSMISSION, atol=2e-4)


@pytest.mark.parametrize(
    ("projection", "flat", "dark"),
    [
        ("tomo_", "flat_", "dark_"),
        ("SAMPLE_T_", "BG__BEFORE_", "DF__BEFORE_"),
        ("p", "White", "DC"),
        ("rock_", "rock_ref_", "rock_dark_"),
        ("white_oak_", "white_oak_OB_", "white_oak_df_"),
        ("white_oak_", "white_oak_white_", "white_oak_darkCurrent"),
        ("tomo_", "WhiteRef_", "DarkRef_"),
        ("raw/", "flats_100ms/", "dark_current/"),
        ("radios/image_", "flats/image_", "darks/image_"),
        ("image_", "Flat/image_", "dark_field/image_"),
    ],
)
def test_words(projection, flat, dark):
    write_series(f"scan/{projection}{{}}.tif", PROJECTIONS, 8)
    write_series(f"scan/{flat}{{}}.tif", [FLAT] * 2)
    write_series(f"scan/{dark}{{}}.tif", [DARK] * 2)
    assert_right(corrected("scan"))
    assert_right(corrected(f"scan/{projection}[189]*.tif", flats="scan", darks="scan"))


def test_flats_after_the_scan_and_darks_of_their_own():
    write_series("scan/SAMPLE_T_{}.tif", FALLING)
    write_tiff("scan/BG__BEFORE_0.tif", counts(dark=DARK + 50))
    write_tiff("scan/BG__AFTER_0.tif", counts(1, 0.5, DARK + 50))
    write_tiff("scan/DG_0.tif", DARK + 50)
    write_tiff("scan/DF__BEFORE_0.tif", DARK)
    np.testing.assert_allclose(heard(corrected, "scan")[0], TRANSMISSION, atol=2e-4)


@pytest.mark.parametrize("other", ["overview.tif", "white_1.tif"])
def test_two_readings_are_refused(other):
    write_series("scan/tomo_{}.tif", PROJECTIONS)
    write_tiff("scan/flat_1.tif", FLAT)
    write_tiff(f"scan/{other}", FLAT)
    message = refused("retrieve scan --method none -o t.tif")
    assert other in message
    assert "--layout plain" in message


@pytest.mark.parametrize("projections", ["tomo_", "radios/"])
def test_an_output_beside_a_scan_is_no_part_of_it_and_a_snapshot_is_a_doubt(projections):
    write_series(f"scan/{projections}{{}}.tif", PROJECTIONS)
    write_tiff("scan/flats/0.tif", FLAT)
    write_tiff("scan/darks/0.tif", DARK)
    corrected("scan", output="scan/t.tif")
    assert_right(corrected("scan"))
    write_tiff("scan/snapshot.tif", FLAT)
    assert "snapshot.tif" in refused("info scan")


def test_a_word_in_every_name_or_within_a_word_is_no_flat():
    for pattern in ("a/dark_chocolate_{}.tif", "b/reference_sample_{}.tif"):
        write_series(pattern, PROJECTIONS)
        assert_facts(pattern[0], frames=6, flats=0, darks=0)


@pytest.mark.parametrize("name", ["ct", "ct/part 1.xtekct"])
def test_nikon(name):
    write_series("ct/part 1_{:04}.tif", np.rint(TRANSMISSION * 60000).astype(np.uint16), 1)
    write_tiff("ct/part 1_sinogram.tif", FLAT)
    keys = "Name=part 1\nInputFolderName=\nSrcToObject=50\nSrcToDetector=200\n"
    keys += "DetectorPixelSizeX=0.2\nDetectorPixelSizeY=0.1"
    Path("ct/part 1.xtekct").write_text(
        f"[XTekCT]\n{keys}\nWhiteLevel=60000\nProjections=6\nInitialAngle=10\nAngularStep=60\n",
        newline="\r\n",
    )
    assert_right(corrected(name))
    assert_facts(
        name,
        source_distance_m=0.05,
        distance_m=0.15,
        pixel_size_m=[2e-4, 1e-4],
        angles_deg=list(10 + 2 * ANGLES),
    )
    rows = "".join(f"{i + 1}\t{61 * i}\t{i}.5\n" for i in range(7))
    Path("ct/_ctdata.txt").write_text(
        f"Projections\tFrames\tExposure(ms)\n6\t1\t500\nProjection\tAngle(deg)\tTime(s)\n{rows}"
    )
    assert_facts(name, angles_deg=list(10 + 61 * np.arange(6)))


def test_skyscan():
    write_series("ct/seed~01{:08}.tif", np.rint(TRANSMISSION * 57000).astype(np.uint16))
    write_tiff("ct/seed~01_arc.tif", FLAT[:4])
    keys = "Number Of Files=    6\nImage Pixel Size (um)=7,5\nObject to Source (mm)=50\n"
    keys += "Camera to Source (mm)=200\nRotation Step (deg)=30\nReference Intensity=57000\n"
    log = f"[System]\nScanner=SkyScan1272\n[Acquisition]\n{keys}"
    for name in ("seed~01.log", "seed~01_rec.log"):
        Path("ct", name).write_text(log)
    assert_right(corrected("ct"))
    assert_facts(
        "ct", source_distance_m=0.05, distance_m=0.15, pixel_size_m=[30e-6] * 2, angles_deg=list(ANGLES)
    )


def test_zeiss():
    if not shutil.which("gsf"):
        pytest.skip("there is no gsf, of libgsf-bin, to write a compound file")
    frames = np.resize(counts(TRANSMISSION, dark=0), (102, *DARK.shape))
    whole = {"ImageWidth": 16, "ImageHeight": 12, "NoOfImages": 102, "DataType": 5}
    real = {
        "Angles": range(102),
        "ExpTimes": [2] * 102,
        "StoRADistance": [-20],
        "DtoRADistance": [60],
        "PixelSize": [1.5],
    }
    streams = {
        **{f"ImageInfo/{key}": struct.pack("<I", value) for key, value in whole.items()},
        **{f"ImageInfo/{key}": np.array(values, "<f4").tobytes() for key, values in real.items()},
        **{f"ImageData{i // 100 + 1}/Image{i + 1}": frame.tobytes() for i, frame in enumerate(frames)},
        "ReferenceData/Image": (BEAM / 2).astype("<f4").tobytes(),
        "ReferenceData/DataType": struct.pack("<I", 10),
        "ReferenceData/ExpTime": struct.pack("<f", 1),
    }
    for name, contents in streams.items():
        Path("ole", name).parent.mkdir(parents=True, exist_ok=True)
        Path("ole", name).write_bytes(contents)
    subprocess.run(
        ["gsf", "createole", "../a.txrm", *os.listdir("ole")], cwd="ole", check=True, capture_output=True
    )
    assert_right(corrected("a.txrm")[96:])
    assert_facts(
        "a.txrm",
        source_distance_m=0.02,
        distance_m=0.06,
        pixel_size_m=[6e-6] * 2,
        angles_deg=list(range(102)),
    )

    damaged = bytearray(Path("a.txrm").read_bytes())
    root = 512 * (1 + struct.unpack_from("<I", damaged, 0x30)[0])
    struct.pack_into("<I", damaged, root + 0x4C, 0)  # It is its own child.
    Path("b.txrm").write_bytes(damaged)
    with pytest.raises(phaseline.InputError, match="b.txrm is damaged: its directory runs in a circle"):
        phaseline.read("b.txrm")


def sinograms(frames):
    return np.swapaxes(frames, 0, 1), {"axes": "y:theta:x"}


EXCHANGE = {
    "exchange/data": PROJECTIONS,
    "exchange/data_white": [FLAT],
    "exchange/data_dark": [DARK],
    "exchange/theta": ANGLES,
}
DIAMOND = "entry/instrument/imaging"
HDF5_LAYOUTS = {
    "sinogram order": {
        **EXCHANGE,
        "exchange/data": sinograms(PROJECTIONS),
        "exchange/data_white": sinograms([FLAT])[0],
        "exchange/data_dark": sinograms([DARK] * 2),
    },
    "four axes": {**EXCHANGE, "exchange/data": PROJECTIONS.reshape(2, 3, 12, 16)},
    "planned angles": {
        **{path: value for path, value in EXCHANGE.items() if path != "exchange/theta"},
        "process/acquisition/rotation/rotation_start": [0.0],
        "process/acquisition/rotation/rotation_step": [30.0],
    },
    "flats before and after": {
        "exchange/data": PROJECTIONS,
        "exchange/data_white_pre": [FLAT],
        "exchange/data_white_post": [FLAT],
        "exchange/data_dark": [DARK],
        "exchange/theta": ANGLES,
    },
    "another exposure for the flats": {
        **EXCHANGE,
        "exchange/data_white": [counts(1, 0.25)],
        "measurement/instrument/detector/exposure_time": ([400], "ms"),
        "process/acquisition/flat_fields/different_flat_exposure": [b"Different"],
        "process/acquisition/flat_fields/flat_exposure_time": ([0.1], "s"),
    },
    "exposures in microseconds": {
        **EXCHANGE,
        "exchange/data_white": [counts(1, 0.25)],
        "measurement/instrument/detector/exposure_time": ([400], "us"),
        "process/acquisition/flat_fields/different_flat_exposure": [b"Different"],
        "process/acquisition/flat_fields/flat_exposure_time": ([0.1], "ms"),
    },
    "the same exposure, whatever else is set": {
        **EXCHANGE,
        "measurement/instrument/detector/exposure_time": [0.4],
        "process/acquisition/flat_fields/different_flat_exposure": [b"Same"],
        "process/acquisition/flat_fields/flat_exposure_time": [0.1],
        "process/acquisition/dark_fields/dark_field_value": [500],
    },
    "FXI": {
        "img_tomo": PROJECTIONS,
        "img_bkg": [FLAT],
        "img_dark": [DARK],
        "img_bkg_avg": [FLAT],
        "angle": ANGLES,
    },
    "Diamond": {
        f"{DIAMOND}/data": [FLAT, DARK, *PROJECTIONS],
        f"{DIAMOND}/image_key": [1, 2] + [0] * 6,
        "entry/instrument/counter/data": np.ones((8, 1, 5)),
        "entry/instrument/counter/image_key": [1, 2] + [0] * 6,
        "entry/imaging/theta_set": np.zeros(8),
        "entry/imaging/theta_value": [0, 0, *ANGLES],
    },
    "ALS": {
        **{f"rock/rock_0000_{i:04}.tif": [frame] for i, frame in enumerate(PROJECTIONS)},
        **{f"rock/rockbak_{i:04}_{at:04}.tif": [FLAT] for i in range(2) for at in (0, 5)},
        "rock/rockdrk_0000_0005.tif": [DARK],
    },
}


@pytest.mark.parametrize("name", HDF5_LAYOUTS)
def test_hdf5_layouts(name):
    write_hdf5("a.h5", HDF5_LAYOUTS[name])
    if name == "ALS":
        with h5py.File("a.h5", "a") as file:
            file["rock"].attrs.update({"nangles": "6", "arange": "150.0"})
    assert_right(corrected("a.h5"))
    assert_facts("a.h5", angles_deg=list(ANGLES))


@pytest.mark.parametrize("placeholder", [None, np.zeros((1, 12, 16)), np.zeros((0, 12, 16))])
def test_constants_in_place_of_frames(placeholder):
    members = {
        "exchange/data": np.rint(100 + 1000 * TRANSMISSION),
        "process/acquisition/dark_fields/dark_field_value": [100],
        "process/acquisition/flat_fields/flat_field_value": [1100],
    }
    if placeholder is not None:
        members |= {"exchange/data_white": placeholder, "exchange/data_dark": placeholder}
    assert_right(corrected(write_hdf5("a.h5", members)))


def test_an_eiger_master_and_matlabs_order():
    for part in (1, 2):
        write_hdf5(f"d{part}.h5", {"data": PROJECTIONS[3 * part - 3 :][:3]})
    write_hdf5(
        "master.h5",
        {f"entry/data/data_{part:06}": h5py.ExternalLink(f"d{part}.h5", "data") for part in (1, 2)},
    )
    assert (phaseline.read("master.h5") == PROJECTIONS).all()
    write_hdf5("m.h5", {"stack": (np.swapaxes(PROJECTIONS, 1, 2), {"MATLAB_class": "uint16"})})
    assert (phaseline.read("m.h5") == PROJECTIONS).all()


def test_a_scan_that_was_cut_short_gives_what_is_there():
    more = {"instrument__detector__image_key": [2, 1] + [0] * 6, "sample__rotation_angle": [0, 0, *ANGLES]}
    write_nxtomo("a.nx", [DARK], [FLAT], PROJECTIONS[:4], **more)
    result, warning = heard(corrected, "a.nx")
    assert_right(result, slice(4))
    assert "cut short" in warning
    assert heard(phaseline.info, "a.nx")[0]["angles_deg"] == [0, 30, 60, 90]


@pytest.mark.parametrize(
    ("theta", "expected", "cause"),
    [
        (np.radians(ANGLES), ANGLES, "radians"),
        (np.radians(ANGLES * 2.4), ANGLES * 2.4, "radians"),
        (ANGLES / 80, ANGLES / 80, "if these are radians"),
        ([0, 1, np.nan, 3, 4, 5], [], "NaN"),
    ],
)
def test_doubtful_angles(theta, expected, cause):
    found, warning = heard(phaseline.info, write_hdf5("a.h5", {**EXCHANGE, "exchange/theta": theta}))
    assert found.get("angles_deg", []) == pytest.approx(expected)
    assert cause in warning


@pytest.mark.parametrize(
    "names",
    [
        [f"s_{angle}_{i:03}" for i, angle in enumerate((0.0, 111.2461, 42.4922, 153.7383, 84.9844, 16.2305))],
        [f"s_{angle}_{i}" for i, angle in enumerate((0, 137, 95, 52, 10, 147), 8)],
        [f"p_{angle}deg" for angle in (-20, -2.5, 0, 2.25, 2.5, 10)],
        [f"p{angle}deg" for angle in (-20, -2.5, 0, 2.25, 2.5, 10)],
        [f"scan -{i}" for i in range(6)],
        [f"p_{angle:+}deg" for angle in (-20, -2.5, 0, 2.25, 2.5, 10)],
        [f"img-{i}" for i in range(7, 13)],
    ],
)
def test_the_order_of_names(names):
    for name, frame in zip(names, PROJECTIONS, strict=True):
        write_tiff(f"scan/{name}.tif", frame)
    for inputs in ("scan", sorted(f"scan/{name}.tif" for name in names)):
        assert (phaseline.read(inputs) == PROJECTIONS).all()
    assert phaseline.info("scan").get("angles_deg") == (
        [-20, -2.5, 0, 2.25, 2.5, 10] if "deg" in names[0] else None
    )


def test_a_simulated_scan_named_directly_has_its_spectrum():
    document = experiment(width=32, height=8)
    document["source"] = {"spectrum": [{"energy": f"{energy} keV", "photons": 1} for energy in (8, 30)]}
    phaseline.simulate(document, "sim", format="nxtomo", device=DEVICE)
    direct, folder = (
        heard(phaseline.retrieve, name, material="PMMA", device=DEVICE)[0] for name in ("sim/scan.nx", "sim")
    )
    assert (direct == folder).all()


def test_filter_takes_a_description_file_for_its_projections():
    write_tomcat()
    succeed("filter rock/tif/rock_B1.log -o f.tif --step flip")
    assert (tifffile.imread("f.tif") == FALLING[..., ::-1]).all()
