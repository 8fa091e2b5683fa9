"""What earlier releases wrote still opens. The files in tests/stored are never made again."""

import re
import shutil
from pathlib import Path

import numpy as np
import phaseline
import pytest
from support import DEVICE, ROOT, noise, succeed, write_tiff

RAMP = np.arange(2 * 6 * 8).reshape(2, 6, 8)


@pytest.fixture(autouse=True)
def _copied(_in_an_empty_folder):
    shutil.copytree(ROOT / "tests/stored/format_1", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["stack.tif", "folder", "nxtomo.nx", "dxchange.h5"])
def test_stacks(name):
    """Each is the attenuation of the ramp, at no distance."""
    assert np.allclose(phaseline.read(name), -np.log((RAMP + 4) / 100), atol=2e-6)
    found = phaseline.info(name)
    assert found["pixel_size_m"] == pytest.approx([1e-6, 2e-6])
    assert name in ("stack.tif", "folder") or found["energy_kev"] == 15


@pytest.mark.parametrize("name", ["colour.png", "colour.tif"])
def test_colour(name):
    assert (phaseline.read(name) == RAMP.reshape(1, 4, 8, 3)).all()


@pytest.mark.parametrize("name", ["simulation", "simulation_nxtomo"])
def test_a_simulation_retrieves_and_repeats(name):
    truth = phaseline.read(f"{name}/truth/PMMA")
    assert np.sqrt(np.mean((phaseline.retrieve(name, device=DEVICE) - truth) ** 2)) < 0.1 * truth.max()
    again = phaseline.simulate(f"{name}/experiment.yaml", device=DEVICE)
    assert np.allclose(again.projections, phaseline.read("simulation/projections"), atol=1e-5)


def test_a_half_done_sweep_is_finished_with_the_same_table():
    assert succeed("validate sweep.yaml -o unfinished_sweep --resume")["points_resumed"] == 1
    stored, resumed = (
        np.genfromtxt(f"{name}/results.csv", delimiter=",", names=True)
        for name in ("sweep", "unfinished_sweep")
    )
    for column in stored.dtype.names:
        assert np.allclose(resumed[column], stored[column], rtol=1e-2, atol=1e-3, equal_nan=True), column
    assert succeed("retrieve simulation -o t.tif --config sweep/best.yaml")["delta_beta"] == 1400


def test_a_half_done_simulation_is_finished():
    assert succeed("simulate sweep.yaml -o unfinished_scan --format nxtomo --resume")["frames_resumed"] == 1
    assert np.allclose(
        phaseline.read("unfinished_scan/scan.nx"), phaseline.read("simulation/projections"), atol=1e-5
    )


def test_a_resumed_simulation_keeps_the_supersampling_that_it_began_with():
    record = Path("unfinished_scan.partial/job.txt")
    record.write_text(record.read_text().replace("supersampling: 4", "supersampling: 5"))
    line = "simulate sweep.yaml -o unfinished_scan --format nxtomo --set simulation.supersampling=auto"
    resumed = succeed(f"{line} --resume")
    assert (resumed["frames_resumed"], resumed["supersampling"]) == (1, 5)


def test_a_watch_is_taken_up():
    Path("watched/attenuation_00001.tif").unlink()
    assert succeed("filter --watch folder -o watched/ --step flip --resume --stop-after 1")["frames"] == 1
    assert (phaseline.read("watched") == phaseline.read("folder")[..., ::-1]).all()


@pytest.mark.parametrize(
    ("method", "defaults_then"),
    [("ctf", ""), ("nonlinear", "--iterations 4 --psf-fwhm 1px --padded-size 192x192")],
)
def test_holograms_are_finished_with_the_defaults_that_they_began_with(method, defaults_then):
    for index in range(3):
        write_tiff(f"in/h_{index}.tif", noise(64, 64, seed=index))
    line = f"retrieve --method {method} --energy 15keV --distance 1cm --pixel-size 0.1um --material PMMA"
    begin = f"{line} --no-level-background {defaults_then}"
    succeed(f"{begin} in -o whole.tif")
    succeed(f"{begin} --watch in -o out/ --stop-after 1")
    record = Path("out/.phaseline-live")
    record.write_text(re.sub("level_background = .*\n", "", record.read_text()))
    assert succeed(f"{line} --watch in -o out/ --resume --stop-after 2")["frames"] == 2
    assert (phaseline.read("out") == phaseline.read("whole.tif")).all()
