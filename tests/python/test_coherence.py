"""Gratings, masks and sources of some size, against closed forms and a sum over the source's points."""

import math
import signal
import time
import warnings

import numpy as np
import phaseline
import pytest
import tifffile
from scipy import fft, ndimage, special
from support import DEVICE, finish, refused, start, succeed, write_experiment

FWHM = math.sqrt(8 * math.log(2))
WAVELENGTH_UM = 1.239841984e-3 / 25
#: In 10 µm, at 25 keV: a quarter of a turn, and next to no light.
MATERIALS = {"shifter": {"delta": WAVELENGTH_UM / 40, "beta": 0}, "stop": {"delta": 0, "beta": 1e-5}}
STEPS = 8


def simulate(experiment):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return phaseline.simulate(experiment, device=DEVICE)


def grating(material, period, z, **more):
    place = {"position": {"z": f"{z} m"}}
    return {
        "shape": "grating",
        "material": material,
        "period": f"{period} um",
        "thickness": "10 um",
        **place,
        **more,
    }


def stepped(body, travel, axis="x"):
    """Over `travel` in as many seconds as there are steps."""
    return body | {"motion": [{"time": "0 s"}, {"time": f"{STEPS} s", "shift": {axis: f"{travel} um"}}]}


def laboratory(optics, distance, pixel, source, **simulation):
    return {
        "materials": MATERIALS,
        "source": {"energy": "25 keV", "distance": "0.5 m", **source},
        "optics": optics,
        "detector": {"distance": f"{distance} m", "pixel_size": f"{pixel} um", "width": 4, "height": 4},
        "scan": {"type": "time_series", "frames": STEPS, "interval": "1 s"},
        "simulation": simulation,
    }


def interferometer(source, gap=0.0, axis="x", **simulation):
    turn = {"rotation": {"axis": "z", "angle": "90 deg"}} if axis == "y" else {}
    analyser = stepped(grating("stop", 5.904, 0.238, **turn), 5.904, axis)
    return laboratory([grating("shifter", 4, 0, **turn), analyser], 0.238 + gap, 50, source, **simulation)


def visibility(stack):
    """The first harmonic of each pixel's stepping curve over its mean."""
    harmonics = np.fft.fft(stack, axis=0)
    return 2 * np.abs(harmonics[1]) / harmonics[0].real


def expected_visibility(transfer):
    """Two square waves make a triangle, whose harmonics 7, 9, ... fall on the first in eight steps."""
    orders = np.array([k for k in range(1, 400, 2) if k % STEPS in (1, STEPS - 1)])
    return abs(np.sum(8 / (np.pi * orders) ** 2 * transfer(orders * 0.476 / 5.904)))


@pytest.mark.parametrize(
    "size, gap, axis",
    [(size, *place) for size in (2, 8, 50) for place in ((0, "x"), (0.005, "y"))]
    + [(2, 0.3, "x"), (8, 0.3, "x")],
)
def test_a_source_lowers_the_visibility_behind_an_analyser(size, gap, axis):
    result = simulate(interferometer({"size": f"{size} um"}, gap, axis))
    expected = expected_visibility(lambda f: np.exp(-2 * (np.pi * size / FWHM * f) ** 2))
    assert visibility(result.projections) == pytest.approx(expected, abs=0.005)
    assert result.projections.mean() == pytest.approx(0.5, abs=0.003)
    assert (result.summary["source_points"] > 1) == (gap == 0.3)
    along, across = result.summary["supersampling_xy"][:: 1 if axis == "x" else -1]
    assert along > 130 and across <= 4
    assert result.summary["fused"]


@pytest.mark.parametrize("spot", ["rectangle", "disc"])
@pytest.mark.parametrize("size", [6, 12.4, 19])
def test_the_visibility_is_the_transform_of_the_spot(spot, size):
    transfer = {"rectangle": np.sinc, "disc": lambda u: 2 * special.j1(np.pi * u) / (np.pi * u)}[spot]
    result = simulate(interferometer({"size": f"{size} um", "spot": spot}))
    expected = expected_visibility(lambda f: transfer(size * f))
    assert visibility(result.projections) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("period, expected", [(12.403, 0.81 * np.sinc(0.25)), (12.403 * 10 / 9, 0)])
def test_a_source_grating_of_the_matching_period_keeps_the_fringes(period, expected):
    tifffile.imwrite("slits.tif", np.tile(np.float32([[1, 0, 0, 0]]), 9), photometric="minisblack")
    spot = {"file": "slits.tif", "pixel_size": {"x": f"{period / 4} um", "y": "100 um"}}
    assert visibility(simulate(interferometer({"spot": spot})).projections) == pytest.approx(
        expected, abs=0.01
    )


def test_a_source_of_very_many_points_is_named_and_can_be_interrupted():
    experiment = interferometer({"size": "60 um"})
    experiment["optics"].append(grating("stop", 12, -0.45))
    write_experiment("own.yaml", experiment)
    process = start("simulate own.yaml -o out")
    assert b"points of the source" in process.stderr.readline()
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in finish(process, 1)[1]


def test_a_grating_that_lies_edge_on_is_named():
    experiment = interferometer({})
    experiment["optics"][0]["rotation"] = {"axis": "y", "angle": "90 deg"}
    write_experiment("own.yaml", experiment)
    assert "edge on" in "".join(succeed("check own.yaml")["advice"])


def test_without_its_first_grating_an_interferometer_has_no_fringes():
    experiment = interferometer({})
    del experiment["optics"][0]
    assert visibility(simulate(experiment).projections).max() < 0.002


@pytest.mark.parametrize("pixel, samples", [(20, 55), (24, 66)])
def test_gratings_do_not_beat_with_the_grid(pixel, samples):
    # A period has just over 16 samples. Edges that are merely rounded give a moiré of 0.035.
    experiment = interferometer({"size": "2 um"}, supersampling={"x": samples, "y": 4})
    experiment["detector"] |= {"pixel_size": f"{pixel} um", "width": 40}
    assert np.ptp(simulate(experiment).projections, axis=(1, 2)).max() < 0.015


@pytest.mark.parametrize("size", [20, 70])
def test_an_illumination_curve_is_two_slits_and_the_source(size):
    # So hard that the slits hardly diffract. At a magnification of 1.25 the beamlets are 25 µm wide.
    masks = [
        stepped(grating("stop", 80, 0, duty_cycle=0.75), 80),
        grating("stop", 100, 0.125, duty_cycle=0.7),
    ]
    experiment = laboratory(masks, 0.13, 100.8, {"size": f"{size} um", "energy": "500 keV"})
    experiment["detector"]["psf_fwhm"] = "0 px"
    sigma = size / FWHM * 0.25

    def twice_integrated(x):
        return x * special.ndtr(x / sigma) + sigma * np.exp(-0.5 * (x / sigma) ** 2) / math.sqrt(2 * np.pi)

    shifts = 100 * (np.arange(STEPS)[:, None] / STEPS + np.arange(-2, 2))
    corners = [(27.5, 1), (2.5, -1), (-2.5, -1), (-27.5, 1)]
    expected = sum(sign * twice_integrated(shifts + at) for at, sign in corners).sum(axis=1) / 100
    curves = simulate(experiment).projections
    assert np.abs(curves - expected[:, None, None]).max() < 0.003


def sum_over_the_source(planes, distance, points, step):
    """Each point lights the planes, (z, complex transmission), with a tilted wave. Lengths are in µm."""
    rows, columns = planes[0][1].shape
    fx, fy = fft.fftfreq(columns, step), fft.fftfreq(rows, step)[:, None]
    total = np.zeros((rows, columns))
    for x, y, weight in points:
        wave = np.ones((rows, columns), np.complex64)
        for (z, transmission), onward in zip(planes, [z for z, _ in planes[1:]] + [distance], strict=True):
            spectrum = fft.fft2(wave * np.complex64(transmission))
            for tilted in (fx - x / 5e5 / WAVELENGTH_UM, fy - y / 5e5 / WAVELENGTH_UM):
                spectrum *= np.complex64(np.exp(-1j * np.pi * WAVELENGTH_UM * (onward - z) * tilted**2))
            wave = fft.ifft2(spectrum)
        total += weight * np.abs(wave) ** 2
    return total / sum(weight for *_, weight in points)


@pytest.mark.parametrize("spot", ["gaussian", "picture"])
def test_optics_in_any_plane_match_a_sum_over_the_source(spot):
    # Either side samples sharp edges, which parts them by up to 0.06 over the samples of a pixel.
    samples = 24
    step = 2 / samples
    x, y = np.arange(step / 2 - 16, 16, step), np.arange(step / 2 - 12, 12, step)[:, None]
    sphere = 2 * np.sqrt(np.maximum(49 - (x - 1) ** 2 - y**2, 0))
    planes = [
        (-6e4, np.where((y + 2) % 8 < 4, np.exp(-0.5j * np.pi), 1) + 0 * x),
        (0, np.exp(-0.05j * np.pi * sphere)),
        (4e4, np.where((x + 2) % 8 < 4, np.exp(-0.5j * np.pi), 1) + 0 * y),
        (15e4, np.where((x + 1) % 4 < 2, 0, 1) + 0 * y),
    ]
    if spot == "gaussian":
        source = {"size": {"x": "6 um", "y": "4 um"}}
        grid = np.linspace(-1.75, 1.75, 21)
        points = [(6 * u, 4 * v, 16 ** -(u * u + v * v)) for u in grid for v in grid]
    else:
        picture = np.array([[0, 0, 1, 3], [2, 0, 0, 1], [4, 1, 0, 0]], np.float32)
        tifffile.imwrite("spot.tif", picture, photometric="minisblack")
        source = {"spot": {"file": "spot.tif", "pixel_size": "3 um"}}
        fine = np.kron(picture, np.ones((6, 6)))
        points = [
            ((i - 11.5) / 2, (j - 8.5) / 2, value) for (j, i), value in np.ndenumerate(fine) if value > 0
        ]
    sharp = sum_over_the_source(planes, 2e5, points, step)
    blurred = ndimage.gaussian_filter(sharp, samples / FWHM, mode="wrap")
    expected = blurred.reshape(12, samples, 16, samples).mean(axis=(1, 3))

    optics = [
        grating("shifter", 8, -0.06, rotation={"axis": "z", "angle": "90 deg"}),
        grating("shifter", 8, 0.04),
        grating("stop", 4, 0.15),
    ]
    experiment = laboratory(
        optics, 0.2, 2, source | {"geometry": "parallel"}, supersampling=samples, padding="none"
    )
    experiment["sample"] = [
        {"shape": "sphere", "radius": "7 um", "material": "shifter", "position": {"x": "1 um"}}
    ]
    experiment["detector"] |= {"width": 16, "height": 12}
    del experiment["scan"]
    assert np.abs(simulate(experiment).projections[0] - expected).max() < 0.003
    # One point, and so one blur for all planes, is far from it.
    experiment["simulation"]["source_points"] = 1
    with pytest.warns(phaseline.PhaselineWarning, match="source_points is too low"):
        coarse = phaseline.simulate(experiment, device=DEVICE)
    assert np.abs(coarse.projections[0] - expected).max() > 0.03


def with_a_sphere(experiment, width):
    sphere = {"shape": "sphere", "radius": "150 um", "material": "foam", "position": {"x": "20 um"}}
    for optic in experiment["optics"]:
        optic["position"]["z"] = f"{float(optic['position']['z'][:-2]) + 0.02} m"
    experiment["optics"][1].pop("motion")
    experiment["materials"] = MATERIALS | {"foam": {"name": "PMMA", "density": "0.6 g/cm3"}}
    experiment["optics"][1]["position"]["x"] = "1.4 um"
    experiment["source"]["distance"] = "0.48 m"
    experiment["detector"] |= {"distance": "0.263 m", "width": width, "height": 12}
    return {key: value for key, value in experiment.items() if key != "scan"} | {"sample": [sphere]}


@pytest.mark.filterwarnings("ignore:sampling the rims")
def test_an_analyser_at_the_detector_acts_as_if_the_wave_went_through_it():
    experiment = with_a_sphere(interferometer({"size": "5 um"}, supersampling={"x": 288, "y": 4}), 14)
    as_mask = phaseline.simulate(experiment, device=DEVICE)
    as_plane = phaseline.simulate(experiment, device=DEVICE, set={"simulation.source_points": 41})
    assert np.ptp(as_plane.projections) > 0.02
    assert np.abs(as_mask.projections - as_plane.projections).max() < 0.002
    assert as_mask.summary["source_points"] < 10


@pytest.mark.parametrize("source", [{}, {"size": "5 um"}])
def test_tiles_agree_behind_optics(source):
    experiment = with_a_sphere(interferometer(source), 24)
    whole, tiled = (
        phaseline.simulate(experiment, device=DEVICE, set={"simulation.tile": n}) for n in (24, 7)
    )
    assert (whole.summary["tiles"], tiled.summary["tiles"]) == (1, 8)
    assert np.abs(whole.projections - tiled.projections).max() < 1e-4


def test_each_energy_has_its_own_fringes_and_its_own_analyser():
    def mean_of(spectrum, tolerance):
        experiment = interferometer({"size": "3 um", "spectrum": spectrum}, spectrum_tolerance=tolerance)
        del experiment["source"]["energy"], experiment["materials"]
        experiment["optics"][0] |= {"material": "Si", "thickness": "16 um"}
        experiment["optics"][1] |= {"material": "Au", "thickness": "30 um"}
        experiment["scan"]["frames"] = 2
        experiment["detector"] |= {"width": 1, "height": 1}
        result = simulate(experiment)
        return result.projections, result.summary["energies"]

    lines = [{"energy": f"{kev} keV"} for kev in np.linspace(12, 45, 34)]
    expected = np.mean([mean_of([line], 0)[0] for line in lines], axis=0)
    assert mean_of(lines, 0)[0] == pytest.approx(expected, abs=2e-4)
    reduced, energies = mean_of(lines, 0.003)
    assert energies < len(lines)
    assert reduced == pytest.approx(expected, abs=0.003)


def test_each_flat_has_the_optics_where_its_projection_has_them():
    experiment = interferometer({"size": "2 um"})
    experiment["detector"]["exposure"] = "1 s"
    result = simulate(experiment)
    assert np.array_equal(result.flats, result.projections)
    # A grating that moves by an eighth of its period in each exposure loses a little visibility.
    still = expected_visibility(lambda f: np.exp(-2 * (np.pi * 2 / FWHM * f) ** 2))
    assert visibility(result.flats) == pytest.approx(still * np.sinc(1 / STEPS), abs=0.007)
    experiment["scan"]["flats"] = 11
    assert np.array_equal(simulate(experiment).flats[8:], result.flats[:3])


def test_a_grid_that_misses_a_grating_is_refused_or_named():
    write_experiment("coarse.yaml", interferometer({}, supersampling=8))
    assert "does not resolve a grating" in refused("simulate coarse.yaml -o out")
    assert "at least 136 along x, as in {x: 136, y: 4}" in refused("check coarse.yaml")
    with pytest.warns(phaseline.PhaselineWarning, match="does not resolve a grating"):
        phaseline.simulate("coarse.yaml", device=DEVICE, set={"simulation.supersampling": [40, 4]})


def test_the_written_experiment_repeats_the_run():
    write_experiment("own.yaml", with_a_sphere(interferometer({"size": "5 um", "spot": "disc"}), 6))
    succeed("simulate own.yaml -o first")
    succeed("simulate first/experiment.yaml -o second")
    assert np.array_equal(phaseline.read("first/projections"), phaseline.read("second/projections"))
