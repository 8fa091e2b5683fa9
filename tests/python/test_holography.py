"""`nonlinear` and `ctf` on holograms of strong objects, from a simulator that is not phaseline's."""

import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import phaseline
import pytest
import tifffile
from holograms import SCENES, Scene, ball, balls, series
from scans import heard
from scipy import ndimage
from support import DEVICE, finish, refused, start, succeed, wait_for, write_experiment, write_tiff

POWDER = Scene(balls(9, (5, 12), 28, 0.1), series(1.2e-2), size=128)
FAINT = replace(POWDER, shape=balls(9, (5, 12), 28, 0.008), photons=50000)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def retrieved(scene, holograms=None, method="nonlinear", **keywords):
    given = {**scene.keywords(), "method": method, "device": DEVICE, **keywords}
    return phaseline.retrieve(scene.holograms if holograms is None else holograms, **given)


def as_files(scene, holograms=None):
    """The inputs and the flags that go with them."""
    words = [f"--delta-beta {scene.delta_beta} --quantity phase"]
    for index, hologram in enumerate(scene.holograms if holograms is None else holograms):
        tifffile.imwrite(f"h{index}.tif", hologram, photometric="minisblack")
        words.insert(index, f"h{index}.tif")
        words.append(f"--fresnel-number {scene.fresnel_numbers[index]}")
    return " ".join(words)


# Each figure is the least error of HoToPy in scripts/fits/holography.py, with its offset removed.
@pytest.mark.parametrize(
    ("name", "peer"),
    [("powder, 200 photons", 0.0386), ("fibre through the frame", 0.1392), ("cell, one distance", 0.0175)],
)
def test_the_fit_beats_a_tuned_peer(name, peer):
    scene = SCENES[name]
    assert rms(retrieved(scene, non_negative=True) - scene.phase) < min(peer, 0.04)


@pytest.mark.parametrize(
    "keywords", [{}, {"precision": "double"}, {"support": "auto"}, {"padding": "none"}, {"align": False}]
)
def test_the_fit_finds_a_strong_object_and_its_zero(keywords):
    assert POWDER.phase.min() < -3
    assert rms(retrieved(POWDER, non_negative=True, **keywords) - POWDER.phase) < 0.03


def deep_balls(depth, fresnel_numbers):
    def shape(x, y):
        return depth * (ball(x + 8, y - 10, 26) + 0.6 * ball(x - 30, y + 25, 15))

    return Scene(shape, fresnel_numbers, 10000, blur_fwhm_px=1.5, size=128)


def test_a_fit_that_slips_is_tried_again():
    scene = deep_balls(5, [3e-3, 2.4e-3, 1.8e-3])
    phase, advice = heard(retrieved, scene, non_negative=True, tv_weight=0.004, iterations=100)
    assert rms(phase - scene.phase) > 0.3
    assert "is torn" in advice
    assert rms(retrieved(scene, non_negative=True) - scene.phase) < 0.04


def test_an_object_that_is_too_deep_gets_a_warning():
    assert "is torn" in heard(retrieved, deep_balls(20, [1e-2]), non_negative=True, iterations=150)[1]


def test_a_support_that_is_found_keeps_a_faint_neighbour():
    scene = Scene(lambda x, y: 2 * ball(x + 25, y, 20) + 0.1 * ball(x - 30, y, 20), [1e-2], 10000, size=128)
    assert retrieved(scene, support="auto")[60:68, 90:98].mean() == pytest.approx(-0.1, rel=0.2)


def test_levelling_can_be_turned_off_and_says_when_it_cannot_be_done():
    line = f"retrieve {as_files(FAINT, [1.02 * hologram for hologram in FAINT.holograms])} --method ctf"
    for flag, is_level in [
        ("", True),
        ("--level-background", True),
        ("--no-level-background", False),
        ("--level-background=false", False),
    ]:
        succeed(f"{line} {flag} -o out.tif --overwrite")
        assert (rms(tifffile.imread("out.tif") - FAINT.phase) < 0.03) == is_level
    small = [hologram[:48, :60] for hologram in FAINT.holograms]
    assert "too small" in heard(retrieved, FAINT, small, "ctf")[1]


def test_ctf_says_when_the_object_is_not_weak():
    phase, advice = heard(retrieved, POWDER, method="ctf")
    assert rms(phase - POWDER.phase) > 0.1
    assert "does not reproduce the holograms" in advice
    assert "nonlinear" in advice
    assert rms(retrieved(FAINT, method="ctf") - FAINT.phase) < 0.015


def test_a_fit_says_when_it_fails():
    wrong = [1.6 * number for number in POWDER.fresnel_numbers[::-1]]
    assert (
        "does not reproduce the holograms" in heard(retrieved, POWDER, fresnel_number=wrong, iterations=60)[1]
    )
    assert "allow more iterations" in heard(retrieved, FAINT, iterations=3)[1]


@pytest.mark.parametrize("method", ["ctf", "nonlinear"])
def test_constraints_hold_and_help(method):
    scene = replace(FAINT, fresnel_numbers=[1.2e-2], photons=3000)
    inside = ndimage.binary_dilation(scene.phase < 0, iterations=3)
    write_tiff("support.tif", inside.astype(np.uint8))
    free = retrieved(scene, method=method)
    assert free.max() > 0
    for keywords in ({"non_negative": True}, {"support": "support.tif"}, {"support": "auto"}):
        held = retrieved(scene, method=method, **keywords)
        assert rms(held - scene.phase) < rms(free - scene.phase)
        assert (held[:8] == 0).all() if "support" in keywords else held.max() <= 0
    assert (retrieved(scene, method=method, support="support.tif")[~inside] == 0).all()


@pytest.mark.parametrize("method", ["ctf", "nonlinear"])
def test_a_bad_flat_leaves_the_background_level(method):
    y, x = np.mgrid[-1:1:128j, -1:1:128j]
    uneven = [hologram * (1.02 + 0.01 * x - 0.01 * y**2) for hologram in FAINT.holograms]
    assert rms(retrieved(FAINT, uneven, method) - FAINT.phase) < 0.03
    assert rms(heard(retrieved, FAINT, uneven, method, level_background=False)[0] - FAINT.phase) > 0.3


@pytest.mark.parametrize("method", ["ctf", "nonlinear"])
def test_a_pure_phase_object(method):
    scene = replace(FAINT, delta_beta=np.inf)
    phase = retrieved(scene, method=method)
    assert rms(phase - scene.phase) < 0.015
    beam = {"energy": "12.39842 keV", "pixel_size": "0.1 um", "delta": 1e-6}
    thickness = retrieved(scene, method=method, quantity="thickness", **beam)
    np.testing.assert_allclose(thickness, -phase * 1e-4 / (2 * np.pi * 1e-6), atol=0.02)


def test_free_absorption_tells_two_materials_apart():
    def dense(x, y):
        return ball(x - 20, y - 5, 12)

    def light(x, y):
        return ball(x + 18, y + 10, 14)

    scene = Scene(lambda x, y: dense(x, y) + light(x, y), [2e-2, 1.3e-2, 8e-3, 5e-3], 50000, size=128)
    scene.absorption = lambda x, y: 0.15 * dense(x, y)
    given = {"free_absorption": True, "non_negative": True}
    assert rms(retrieved(scene, **given) - scene.phase) < 0.03
    assert rms(heard(retrieved, scene, non_negative=True)[0] - scene.phase) > 0.1
    attenuation = retrieved(scene, quantity="attenuation", **given)
    truth = 2 * scene.pixels_of(scene.absorption(*scene.positions(1)))
    assert attenuation[66:72, 81:87].mean() == pytest.approx(truth[66:72, 81:87].mean(), rel=0.1)
    assert attenuation[51:57, 43:49].mean() < 0.03


def test_the_summary_has_the_fit_and_the_shifts():
    shifts = [(0, 0), (2.3, -1.4), (-3.6, 0.2), (0.5, 4.1)]
    holograms = [
        POWDER.counted(POWDER.intensity(number, shift), seed)
        for seed, (number, shift) in enumerate(zip(POWDER.fresnel_numbers, shifts, strict=True))
    ]
    line = f"retrieve {as_files(POWDER, holograms)} --method nonlinear --non-negative"
    summary = succeed(f"{line} --save-residual -o out/")
    np.testing.assert_allclose(summary["shifts_px"][0], shifts, atol=0.05)
    assert summary["converged"] == [True]
    assert 10 < summary["iterations"][0] < 300
    assert summary["noise"][0] == pytest.approx(POWDER.photons**-0.5, rel=0.15)
    residuals = [tifffile.imread(path) for path in sorted(Path("out").rglob("residual*.tif"))]
    assert len(residuals) == 4
    assert rms(residuals) == pytest.approx(summary["misfit"][0], rel=1e-3)
    noise = holograms[1] - POWDER.intensity(POWDER.fresnel_numbers[1], shifts[1])
    assert np.corrcoef(noise.ravel(), residuals[1].ravel())[0, 1] > 0.6
    assert rms(tifffile.imread(next(Path("out").rglob("phase*.tif"))) - POWDER.phase) < 0.03


def test_the_frames_of_a_scan_do_not_depend_on_each_other():
    stacks = [np.stack([a, b, a.T]) for a, b in zip(POWDER.holograms, FAINT.holograms, strict=True)]
    together = retrieved(POWDER, stacks, threads=2)
    retriever = phaseline.Retriever(**POWDER.keywords(), method="nonlinear", device=DEVICE)
    for frame in (2, 1, 0):
        np.testing.assert_allclose(retriever([stack[frame] for stack in stacks]), together[frame], atol=1e-5)


def test_smoothed_shifts_bridge_a_frame_that_cannot_be_aligned():
    scene = replace(FAINT, fresnel_numbers=FAINT.fresnel_numbers[::3])
    drift = [(1 + 0.2 * frame, -0.1 * frame) for frame in range(9)]
    moved = np.stack([scene.counted(scene.intensity(scene.fresnel_numbers[1], shift)) for shift in drift])
    moved[4] = scene.counted(np.ones_like(moved[4]))
    line = f"retrieve {as_files(scene, [np.stack([scene.holograms[0]] * 9), moved])} --method ctf"
    assert np.abs(np.array(succeed(f"{line} -o a.tif")["shifts_px"])[4, 1] - drift[4]).max() > 1
    smoothed = succeed(f"{line} -o b.tif --smooth-shifts 7")["shifts_px"]
    np.testing.assert_allclose(np.array(smoothed)[:, 1], drift, atol=0.1)


def test_the_fit_models_a_spectrum():
    energies, shares = np.array([14.0, 17.0, 21.0]), np.array([0.3, 0.4, 0.3])
    Path("spectrum.txt").write_text(
        "# energy/keV photons\n" + "".join(f"{e} {s}\n" for e, s in zip(energies, shares, strict=True))
    )
    chords = balls(9, (5, 12), 28, 1)
    intensity = {0.02: 0, 0.031: 0}
    for energy, share in zip(energies, shares, strict=True):
        constants = phaseline.material("PMMA", energy=f"{energy} keV")
        wavelength_um = 1.239841984e-3 / energy
        lag = 2 * np.pi * constants["delta"] / wavelength_um
        line = replace(
            POWDER, shape=lambda x, y, lag=lag: 0.4 * lag * chords(x, y), delta_beta=constants["delta_beta"]
        )
        for metres in intensity:
            intensity[metres] += share * line.intensity(0.2**2 / (wavelength_um * metres * 1e6))
    holograms = [FAINT.counted(image, seed) for seed, image in enumerate(intensity.values())]
    truth = 0.4 * POWDER.pixels_of(chords(*POWDER.positions(1)))
    given = {"distance": ["2 cm", "3.1 cm"], "pixel_size": "0.2 um", "material": "PMMA", "device": DEVICE}
    given |= {"method": "nonlinear", "non_negative": True}
    error = rms(phaseline.retrieve(holograms, spectrum="spectrum.txt", **given) - truth)
    assert error < 0.01 * truth.max()
    assert error < 0.5 * rms(heard(phaseline.retrieve, holograms, energy="17.3 keV", **given)[0] - truth)


def test_a_wobbling_scan_at_four_distances_gives_delta():
    write_experiment(
        "scan.yaml",
        {
            "source": {"energy": "17 keV", "distance": ["40 mm", "41.6 mm", "48 mm", "60 mm"]},
            "materials": {"glass": {"formula": "SiO2", "density": "2.2 g/cm3"}},
            "sample": [
                {
                    "shape": "sphere",
                    "radius": "7 um",
                    "position": ["-3 um", "0 um", "2 um"],
                    "material": "glass",
                },
                {
                    "shape": "sphere",
                    "radius": "3 um",
                    "position": ["8 um", "0 um", "-3 um"],
                    "material": "glass",
                },
            ],
            "detector": {
                "distance": ["760 mm", "758.4 mm", "752 mm", "740 mm"],
                "pixel_size": "6 um",
                "width": 128,
                "height": 96,
                "photons": 5000,
            },
            "scan": {"type": "tomography", "projections": 48, "wobble": "0.3 um"},
        },
    )
    succeed("simulate scan.yaml -o scan")
    summary = succeed(
        "reconstruct scan -o delta.tif --method nonlinear --non-negative --quantity delta --rows 48:49"
    )
    assert np.std(summary["shifts_px"]) > 0.5
    delta = phaseline.material("SiO2", density="2.2 g/cm3", energy="17 keV")["delta"]
    found = phaseline.read("delta.tif")[0]
    inside = ndimage.binary_erosion(found > delta / 2, iterations=4)
    assert inside.sum() > 1000
    assert found[inside].mean() == pytest.approx(delta, rel=0.02)


def test_ctrl_c_ends_a_fit_within_a_frame():
    frames = [np.tile(hologram, (8, 8)) for hologram in POWDER.holograms]
    process = start(f"retrieve {as_files(POWDER, frames)} --method nonlinear --iterations 100000 -o out/")
    wait_for(lambda: any(Path().glob("*out*")))
    time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in finish(process, 1)[1]
    assert not list(Path().rglob("phase*.tif"))


def test_tune_finds_the_distance_from_the_focus():
    source, length, pixel, wavelength = 0.03, 1.2, 3e-6, 1.239841984e-9 / 17
    number = pixel**2 * source / (wavelength * length * (length - source))
    scene = replace(SCENES["faint powder"], shape=balls(200, (1, 5), 90, 0.02), fresnel_numbers=[number])
    write_tiff("h.tif", scene.holograms[0])
    line = "tune h.tif --estimate distance --energy 17keV --pixel-size 3um"
    assert succeed(f"{line} --source-to-detector 1.2m -o out")["source_distance_m"] == pytest.approx(
        source, rel=0.01
    )
    assert succeed(f"{line} --distance 1.17m")["source_distance_m"] == pytest.approx(source, rel=0.01)
    again = succeed("retrieve h.tif -o p.tif --config out/best.yaml --delta-beta 300")
    assert again["magnification"] == pytest.approx(length / source, rel=0.01)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--method ctf --support small.tif", "the support is 8 x 8"),
        ("--method nonlinear --support empty.tif", "zero everywhere"),
        ("--method ctf --fresnel-number 0.1", "one for each input"),
        ("--method ctf --distance 1cm", "distance"),
        ("--method ctf --psf-fwhm 1um", "give it in pixels"),
        ("--method ctf --no-align --smooth-shifts 5", "no shifts to smooth"),
        ("--method ctf --free-absorption", "nonlinear"),
        ("--method paganin", "takes one distance"),
    ],
)
def test_refusals(flags, cause):
    write_tiff("small.tif", np.ones((8, 8), np.uint8))
    write_tiff("empty.tif", np.zeros((128, 128), np.uint8))
    assert cause in refused(f"retrieve {as_files(POWDER)} -o out.tif {flags}")
