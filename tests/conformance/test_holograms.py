"""The reference holograms, and the measured one of a spider's hair."""

import numpy as np
import phaseline
import pytest
import yaml
from support import shared, succeed


@pytest.mark.parametrize("name", ["beads", "cone", "single"])
def test_the_fit_beats_the_best_of_hotopy(name):
    folder = shared("reference/holography")
    case = yaml.safe_load((folder / "cases.yaml").read_text())["cases"][name]
    words = [str(folder / file) for file in case["holograms"]]
    words += [f"--distance {mm}mm" for mm in case["distances_mm"]]
    words += [f"--source-distance {mm}mm" for mm in case.get("source_distances_mm", [])]
    words += [f"--support {folder / case['support']}"] if "support" in case else []
    summary = succeed(
        f"retrieve {' '.join(words)} --energy {case['energy_keV']}keV --pixel-size {case['pixel_um']}um "
        f"--delta-beta {case['delta_beta']} --psf-fwhm {case['blur_fwhm_px']}px "
        "--method nonlinear --non-negative --quantity phase -o phase.tif"
    )
    error = phaseline.read("phase.tif")[0] - phaseline.read(folder / case["truth"])[0]
    assert np.std(error) <= min(
        one["rms_no_offset"] for one in case["references"] if one["program"] == "hotopy"
    )
    assert np.sqrt(np.mean(error**2)) < 0.04
    assert (summary["converged"], summary["warnings"]) == ([True], [])
    if "object_shifts_px" in case:
        zooms = np.divide(case["magnifications"], case["magnifications"][0])[:, None]
        np.testing.assert_allclose(summary["shifts_px"][0] * zooms, case["object_shifts_px"], atol=0.05)


@pytest.mark.parametrize("method", ["ctf", "nonlinear"])
def test_the_spiders_hair_lies_on_a_level_background(method):
    """The commands are those of docs/holography.md."""
    hologram = shared("samples/radiographs/spider_hair_hologram.tiff")
    beam = "--energy 11keV --distance 78.88096mm --pixel-size 104.735263nm --delta-beta 1000"
    summary = succeed(f"retrieve {hologram} {beam} --method {method} --quantity phase -o phase.tif")
    phase = phaseline.read("phase.tif")[0]
    x = np.arange(512)
    spine = np.interp(x, [130, 170, 230, 300, 400, 511], [290, 220, 195, 190, 225, 305])
    beside = np.where((x < 100) | (np.abs(x[:, None] - spine) > 60), phase, np.nan)
    squares = beside.reshape(16, 32, 16, 32).mean((1, 3))
    assert np.nanmax(squares) - np.nanmin(squares) < 0.1
    assert np.nanmax(np.abs(squares)) < 0.1
    assert -1.2 < phase.min() < -0.9
    bristle, next_to_it = phase[294:299, 153:157].mean(), phase[294:299, 162:166].mean()
    assert bristle < next_to_it - 0.15
    assert ("not weak" in " ".join(summary["warnings"])) == (method == "ctf")
