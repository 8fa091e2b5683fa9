"""The command `reconstruct`: its inputs, outputs, slabs and teams."""

import os
import pty
import signal
from pathlib import Path

import h5py
import numpy as np
import phaseline
import pytest
import tifffile
from phantoms import even, sample, scan, with_noise
from PIL import Image
from support import DEVICE, experiment, finish, refused, report_of, start, succeed, wait_for, write_experiment
from test_teams import contents, needs_mpi

pytestmark = pytest.mark.filterwarnings("error::phaseline.PhaselineWarning")
ANGLES = even(120, 360)
FRAMES = with_noise(scan(sample(56), ANGLES, 64, 37, 32.7), 2e4)
PLAIN = "scan.tif --angles 360deg --method none"
BEAM = "--energy 20keV --distance 1cm --pixel-size 2um --delta-beta 300"
GEOMETRIES = {
    "parallel": f"{PLAIN} --remove-stripes",
    "cone": f"{PLAIN} --source-distance 20cm --distance 20cm --pixel-size 2mm --remove-stripes",
    "laminography": f"{PLAIN} --tilt 20deg --axis 32.7",
    "leaning": f"{PLAIN} --axis-tilt 2deg",
    "ctf": f"scan.tif --angles 360deg --method ctf {BEAM}",
}


@pytest.fixture(autouse=True)
def _a_scan(_in_an_empty_folder):
    tifffile.imwrite("scan.tif", FRAMES, photometric="minisblack")


def slices_of(line):
    succeed(f"reconstruct {line} -o slices.tif --overwrite")
    return phaseline.read("slices.tif")


def assert_same(found, expected, share=2e-5):
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() < share * np.abs(expected).max()


def test_every_form_of_output_holds_the_same_slices():
    line = f"reconstruct {PLAIN} --pixel-size 2um,3um --rows 4:30:2"
    summary = succeed(f"{line} -o a.tif")
    assert summary["axis_px"] == pytest.approx(32.7, abs=0.05)
    assert (summary["quantity"], summary["unit"], summary["slices"]) == ("mu", "1/cm", 13)
    with tifffile.TiffFile("a.tif") as tiff:
        slices, record = tiff.asarray(), tiff.imagej_metadata
        assert np.divide(*tiff.pages[0].tags["XResolution"].value) == pytest.approx(1 / 2)
    assert (record["spacing"], record["unit"], record["axis_px"]) == (6, "micron", summary["axis_px"])
    assert succeed("info a.tif")["slice_spacing_m"] == pytest.approx(6e-6)

    for output in ("b/", "c.nx", "d.h5 --format dxchange", "e.png"):
        succeed(f"{line} -o {output}")
    assert (tifffile.imread("b/mu_00006.tif") == slices[1]).all()
    with h5py.File("c.nx") as nexus, h5py.File("d.h5") as exchange:
        assert (nexus["entry0000/data/data"][:] == slices).all()
        assert (exchange["exchange/data"][:] == slices).all()
        assert nexus["entry0000/phaseline/parameters/voxel_size"][()] == b"2 um,2 um,6 um"
    assert np.array_equal(Image.open("e.png"), Image.open("b/preview.png"))
    assert finish(start(f"{line} -o -"))[0] == slices.tobytes()
    settings = {"method": "none", "pixel_size": "2um,3um", "rows": slice(4, 30, 2), "device": DEVICE}
    assert (phaseline.reconstruct(FRAMES, angles="360 deg", **settings) == slices).all()
    assert_same(slices_of(f"{PLAIN} --rows 4:30:2 --precision double"), slices * 2e-4)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_whole_numbers_span_the_recorded_range(dtype):
    exact, top = slices_of(PLAIN), np.iinfo(dtype).max
    summary = succeed(f"reconstruct {PLAIN} -o a.tif --dtype {dtype}")
    with tifffile.TiffFile("a.tif") as tiff:
        levels, (low, high) = tiff.asarray(), map(float, tiff.imagej_metadata["value_range"].split(":"))
    assert (levels.dtype, summary["value_range"], summary["warnings"]) == (dtype, [low, high], [])
    assert np.abs(low + levels * (high - low) / top - exact).max() < 0.51 * (high - low) / top
    assert levels.min() < 0.02 * top
    assert levels.max() > 0.98 * top

    summary = succeed(f"reconstruct {PLAIN} -o b.tif --dtype {dtype} --range=-1:0.02")
    assert summary["clipped_voxels"] == pytest.approx((exact > 0.02 + 0.51 / top).sum(), rel=0.01)
    assert "clipped" in summary["warnings"][0]


@pytest.mark.parametrize("line", GEOMETRIES.values(), ids=GEOMETRIES)
def test_slabs_rows_and_sizes_change_no_value(line):
    whole = slices_of(line)
    assert_same(slices_of(f"{line} --memory 0.0003"), whole)
    assert_same(slices_of(f"{line} --rows 5:30:6"), whole[5:30:6])
    assert_same(slices_of(f"{line} --rows=-1"), whole[-1:], 1e-4)
    assert_same(slices_of(f"{line} --size 20"), whole[:, 22:42, 22:42], 1e-3)


def test_slabs_have_the_margin_of_the_retrieval():
    tall = with_noise(scan(sample(40), even(40), 48, 400, pitch=0.1), 2e4)
    tifffile.imwrite("tall.tif", tall, photometric="minisblack")
    line = f"tall.tif --angles 180deg {BEAM} --remove-stripes"
    assert_same(slices_of(f"{line} --memory 0.0005"), slices_of(line), 1e-4)


def test_a_region_is_a_smaller_detector():
    tifffile.imwrite("part.tif", FRAMES[:, 10:30, 3:63], photometric="minisblack")
    assert_same(
        slices_of(f"{PLAIN} --region 3,10,60,20"), slices_of("part.tif --angles 360deg --method none")
    )


@pytest.mark.parametrize("geometry", ["parallel", "cone"])
@pytest.mark.parametrize("flips", [(2,), (1,), (1, 2)])
def test_the_detectors_flips_are_undone(geometry, flips):
    succeed(f"retrieve {PLAIN} -o flipped.nx")
    with h5py.File("flipped.nx", "r+") as file:
        detector = file["entry0000/instrument/detector"]
        detector["data"][:] = np.flip(FRAMES, flips)
        for axis in flips:
            detector[f"transformations/{'rx' if axis == 1 else 'ry'}"][()] = 180
    line = f"{GEOMETRIES[geometry].removesuffix('--remove-stripes')} --rows 3:20"
    upright = slices_of(f"{line} --axis 32.7")
    line = line.replace("scan.tif", "flipped.nx")
    stored_axis = 63 - 32.7 if 2 in flips else 32.7
    assert_same(slices_of(f"{line} --axis {stored_axis}"), upright)
    assert succeed(f"reconstruct {line} -o a.png")["axis_px"] == pytest.approx(stored_axis, abs=0.1)


def test_a_series_of_axes():
    summary = succeed(f"reconstruct {PLAIN} -o series/ --axis-series 30.7:34.7:0.5 --rows 12")
    series, report = phaseline.read("series"), report_of("series")
    assert len(series) == len(report["scenes"]) == len(summary["axis_series_px"]) == 9
    assert_same(series[2:3], slices_of(f"{PLAIN} --axis 31.7 --rows 12"))
    assert report["best"] == np.argmin(report["columns"][0]["values"]) == 4
    assert Path(succeed(f"reconstruct {PLAIN} -o one.tif --axis-series 31:33:1")["report"]).exists()


def test_a_series_does_not_vouch_for_an_axis_whose_views_disagree():
    tifffile.imwrite("half.tif", scan(sample(110), even(300), 128, 5), photometric="minisblack")
    summary = succeed("reconstruct half.tif --angles 360deg --method none -o series/ --axis-series 60:65:1")
    assert not summary["axis_found"]
    assert "not found: opposite views are no mirror" in Path("series/report.html").read_text()


def test_previews_show_three_cuts_or_a_sinogram():
    def size(line):
        return Image.open(succeed(line)["preview"]).size

    one = size(f"reconstruct {PLAIN} -o a.tif --rows 5")[0]
    assert size(f"reconstruct {PLAIN} -o b.tif")[0] == 3 * one
    assert 1.5 * one < size(f"reconstruct {PLAIN} -o c.tif --region 0,9,64,2")[0] < 2 * one
    succeed(f"retrieve {PLAIN} -o d.tif --region 0,9,64,2")
    shown = np.array(Image.open("d.tif.png"))[42::5, 14::5][:120, :64]
    assert np.corrcoef(shown.ravel(), FRAMES[:, 10].ravel())[0, 1] > 0.999


@pytest.mark.parametrize("geometry", ["parallel", "cone"])
def test_shards_write_what_one_process_does(geometry):
    line = f"reconstruct {GEOMETRIES[geometry]} --dtype uint16"
    succeed(f"{line} -o one/out.tif")
    made = [succeed(f"{line} -o many/out.tif --shard {i}/3")["slices_made"] for i in (2, 0, 1)]
    assert sorted(made) == [11, 12, 14]
    assert np.abs(phaseline.read("many/out.tif").astype(int) - phaseline.read("one/out.tif")).max() <= 1
    assert Path("many/out.tif.png").exists()


@needs_mpi
def test_ranks_write_what_one_process_does():
    succeed(f"reconstruct {GEOMETRIES['parallel']} -o one/")
    assert succeed(f"reconstruct {GEOMETRIES['parallel']} -o many/", ranks=3)["slices_made"] == 37
    assert contents("many") == contents("one")


def test_an_interrupted_run_is_resumed_and_a_lost_slice_made_again():
    tifffile.imwrite("tall.tif", np.tile(FRAMES, (1, 8, 1)), photometric="minisblack")
    line = "reconstruct tall.tif --angles 360deg --method none"
    succeed(f"{line} -o one/")
    process = start(f"{line} -o out/ --memory 1e-6")
    wait_for(lambda: any(Path().glob("*/data/mu_00002.tif")))
    process.send_signal(signal.SIGINT)
    assert b"--resume" in process.communicate()[1]
    assert "filter" in refused(f"{line} -o out/ --resume --filter hann")
    assert 0 < succeed(f"{line} -o out/ --resume")["slices_made"] < 296
    assert contents("out") == contents("one")
    Path("out/mu_00011.tif").unlink()
    assert succeed(f"{line} -o out/ --resume")["slices_made"] == 1
    assert contents("out") == contents("one")


def test_a_terminal_gets_a_progress_bar():
    tifffile.imwrite("tall.tif", np.tile(FRAMES, (1, 8, 1)), photometric="minisblack")
    reader, terminal = pty.openpty()
    process = start(
        "reconstruct tall.tif --angles 360deg --method none -o a.tif --memory 1e-6", stderr=terminal
    )
    os.close(terminal)
    shown = b""
    while b"/296" not in shown:
        shown += os.read(reader, 1000)
    process.terminate()
    process.communicate()
    os.close(reader)
    assert b" left" in shown


def test_an_experiment_file_holds_the_settings_and_flags_win():
    write_experiment("a.yaml", {"reconstruction": {"axis": 31, "filter": "hann", "rows": "3:9", "size": 40}})
    expected = slices_of(f"{PLAIN} --axis 31 --filter hann --rows 3:9 --size 30")
    assert (slices_of(f"{PLAIN} --config a.yaml --size 30") == expected).all()


def test_a_simulated_laminography_brings_its_tilt():
    bead = {"shape": "sphere", "radius": "8 um", "position": ["9 um", "-5 um", "12 um"], "material": "Al"}
    plan = {"type": "laminography", "tilt": "30 deg", "projections": 100, "axis_offset": "0.6 um"}
    write_experiment("a.yaml", {**experiment([bead], width=64, height=56, distance="1 mm"), "scan": plan})
    succeed("simulate a.yaml -o plate --save volume,slices")
    summary = succeed("reconstruct plate -o a.tif --quantity fraction")
    assert (summary["geometry"], summary["axis_px"]) == ("laminography", pytest.approx(32.1, abs=0.1))
    truth = phaseline.read("plate/volume/delta")
    assert (truth == phaseline.read("plate/slices/delta")[:, ::-1]).all()
    assert np.argwhere(phaseline.read("a.tif") > 0.45).mean(0) == pytest.approx([22.5, 19.5, 40.5], abs=0.1)
    assert np.argwhere(truth > truth.max() / 2).mean(0) == pytest.approx([22.5, 19.5, 40.5], abs=0.1)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("scan.tif --method none", "no angles"),
        (f"{PLAIN} --frames 3", "one frame"),
        (f"{PLAIN} --frames :9 --remove-stripes", "that takes 16"),
        ("scan.tif --method none --angles 0deg", "the same angle"),
        (f"{PLAIN} --axis 70", "does not lie within"),
        (f"{PLAIN} --axis left", "or write auto"),
        (f"{PLAIN} --axis-series 35:30:1", "FROM to TO"),
        (f"{PLAIN} --axis-series 30:35:0", "FROM to TO"),
        (f"{PLAIN} --axis-series 60:70:1", "does not lie within"),
        (f"{PLAIN} --axis-series 30:32:34", "FROM to TO"),
        (f"{PLAIN} --skip-frames 120", "none of the 120 frames"),
        (f"{PLAIN} --skip-frames 0:", "every frame"),
        (f"{PLAIN} --rows 40:", "none of the 37 rows"),
        (f"{PLAIN} --range 0:1", "without a dtype"),
        (f"{PLAIN} --dtype uint8 --range 1:0", "below"),
        (f"{PLAIN} --quantity thickness", "not one of mu"),
        (f"{PLAIN} --quantity delta --material Al --energy 9keV", "--pixel-size"),
        (f"{PLAIN} --quantity fraction --pixel-size 1um --energy 9keV", "material"),
        (f"{PLAIN} --source-distance 1m --pixel-size 1mm", "--distance"),
        (f"{PLAIN} --source-distance 1m --distance 1m", "--pixel-size"),
        (f"{PLAIN} --source-distance 1mm --distance 1mm --pixel-size 1mm", "wider than 90"),
        (f"{PLAIN} --tilt 90deg", "less than 89"),
    ],
)
def test_what_cannot_be_reconstructed_is_refused(line, words):
    assert words in refused(f"reconstruct {line} -o out/")


@pytest.mark.parametrize("geometry", ["parallel", "cone"])
def test_frames_without_beam_are_named_and_can_be_skipped(geometry):
    frames = FRAMES.copy()
    frames[20], frames[50:53] = 0, np.random.default_rng(1).normal(0, 1e-3, (3, 37, 64))
    tifffile.imwrite("scan.tif", frames, photometric="minisblack")
    line = f"{GEOMETRIES[geometry]} --frames 1: --axis 32.7"
    (warning,) = succeed(f"reconstruct {line} -o a.png")["warnings"]
    assert warning.endswith("--skip-frames 20,50:53")
    found = slices_of(f"{line} --skip-frames 20,50:53")

    gone = [0, 20, 50, 51, 52]
    tifffile.imwrite("scan.tif", np.delete(FRAMES, gone, 0), photometric="minisblack")
    np.savetxt("angles.txt", np.delete(ANGLES, gone))
    assert_same(found, slices_of(f"{GEOMETRIES[geometry].replace('360deg', 'angles.txt')} --axis 32.7"))


@pytest.mark.parametrize("frames", [":", ":80", "40:"])
def test_skipped_frames_keep_the_flats_in_step(frames):
    """A pattern grows steadily in the beam, so flats from before and after correct it."""
    line = f"{PLAIN} --axis 32.7 --frames {frames} --skip-frames 60"
    steady = slices_of(line)
    pattern = np.random.default_rng(1).uniform(-0.1, 0.1, FRAMES.shape[1:])
    beam = (1 + np.linspace(0, 1, 120)[:, None, None] * pattern).astype(np.float32)
    tifffile.imwrite("scan.tif", FRAMES * beam, photometric="minisblack")
    tifffile.imwrite("after.tif", beam[-1])
    rings = np.abs(slices_of(f"{line} --flats 1") - steady).max()
    assert np.abs(slices_of(f"{line} --flats 1 --flats-after after.tif") - steady).max() < rings / 50


def test_a_second_retrieval_gets_a_warning():
    succeed(f"retrieve scan.tif --angles 360deg {BEAM} --quantity transmission -o once.nx")
    assert "a second one" in succeed("reconstruct once.nx --delta-beta 300 -o a.png")["warnings"][0]
    assert "a second one" not in str(succeed("reconstruct once.nx --method none -o b.png")["warnings"])


def test_retrieved_frames_are_not_taken_for_radiographs():
    succeed(f"retrieve {PLAIN} --quantity attenuation -o done.nx")
    assert "holds attenuation" in refused("reconstruct done.nx --method none -o out/")


@pytest.mark.parametrize("name", ["a.tif", "a.nx", "a.h5 --format dxchange"])
def test_frames_that_have_lost_their_cone_get_a_warning(name):
    succeed(f"retrieve {PLAIN} --source-distance 20cm --distance 20cm --pixel-size 2mm -o {name}")
    (warning,) = succeed(f"reconstruct {name.split()[0]} --angles 360deg --method none -o b.png")["warnings"]
    assert "retrieved from a cone" in warning
