"""validate on a feature: its contrast to noise and resolution, a fixed dose, slices and the search."""

from pathlib import Path

import numpy as np
import phaseline
import pytest
from support import DEVICE, experiment, finish, refused, report_of, rows_of, start, succeed, write_experiment

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
PIXEL_M = 40e-6
RANGES = {
    "detector.distance": {"from": "1 cm", "to": "3 m"},
    "source.energy": {"from": "8 keV", "to": "40 keV"},
}


def tube(**validation):
    return {
        "source": {"energy": "20 keV"},
        "sample": [
            {"name": "tube", "shape": "cylinder", "radius": "2.2 mm", "material": "polypropylene"},
            {
                "name": "ethanol",
                "shape": "cylinder",
                "radius": "2 mm",
                "material": "ethanol",
                "inside": "tube",
            },
            {
                "name": "tissue",
                "shape": "sphere",
                "radius": "0.9 mm",
                "material": "water",
                "inside": "ethanol",
            },
        ],
        "detector": {"distance": "1 m", "pixel_size": "40 um", "width": 128, "height": 96},
        "simulation": {"supersampling": 2},
        "validation": {
            "feature": {"body": "tissue", "against": "ethanol"},
            "objective": "cnr",
            "dose": "1 Gy",
            **validation,
        },
    }


def scanned(**validation):
    # So many flats that their noise, which makes rings, does not count.
    return {**tube(**{"in": "slices"}, **validation), "scan": {"projections": 200, "flats": 400}}


def constants(name, energy="20 keV"):
    return phaseline.material(name, energy=energy)


def noise_gain(distance_m, weigh):
    """How far Paganin's filter for water lowers white noise, with its power weighed by a function of fx."""
    f = np.fft.fftfreq(512)
    width = np.pi * 1.239841984e-9 / 20 * distance_m * constants("water")["delta_beta"] / PIXEL_M**2
    power = weigh(f)[None, :] / (1 + width * (f[None, :] ** 2 + f[:, None] ** 2)) ** 2
    return np.sqrt(weigh(f).mean() / power.mean())


def transmission_on_axis():
    paths = {"polypropylene": 0.4e-3, "ethanol": 2.2e-3, "water": 1.8e-3}
    return np.exp(-sum(constants(name)["mu_per_m"] * path for name, path in paths.items()))


def test_a_slices_contrast_to_noise_and_its_gain_agree_with_closed_forms():
    found = phaseline.validate(scanned(), device=DEVICE)
    assert found["gain_over_contact"] == pytest.approx(noise_gain(1, np.square), rel=0.08)
    # Filtered back-projection gives a voxel the variance π²/12 of a ray's, over the number of projections.
    noise_per_m = np.pi / np.sqrt(12 * 200 * found["photons"] * transmission_on_axis()) / PIXEL_M
    contrast_per_m = constants("water")["mu_per_m"] - constants("ethanol")["mu_per_m"]
    in_contact = found["feature_cnr"] / found["gain_over_contact"]
    assert in_contact == pytest.approx(contrast_per_m / noise_per_m, rel=0.08)


def test_a_feature_is_found_wherever_it_lies_in_the_slice():
    small = {"sample.tissue.radius": "0.6 mm"}
    beside, behind = (
        phaseline.validate(scanned(), set={**small, f"sample.tissue.position.{axis}": "1 mm"}, device=DEVICE)
        for axis in "xz"
    )
    for key in ("feature_cnr", "rmse_per_cm", "edge_width_um"):
        assert behind[key] == pytest.approx(beside[key], rel=0.06), key


def test_a_projections_contrast_to_noise_and_its_gain_agree_with_closed_forms():
    found = phaseline.validate({**tube(), "scan": {"flats": 400}}, device=DEVICE)
    assert found["gain_over_contact"] == pytest.approx(noise_gain(1, np.ones_like), rel=0.08)
    # The mean chord over the inner half of a sphere's shadow.
    chord_m = 2 * 0.9e-3 * (1 - 0.75**1.5) * 8 / 3
    contrast = (constants("water")["mu_per_m"] - constants("ethanol")["mu_per_m"]) * chord_m
    expected = contrast * np.sqrt(found["photons"] * transmission_on_axis())
    assert found["feature_cnr"] / found["gain_over_contact"] == pytest.approx(expected, rel=0.05)


def test_the_search_comes_near_the_best_of_a_grid_and_names_the_bound():
    grid = {key: {**span, "steps": 9, "spacing": "log"} for key, span in RANGES.items()}
    brute = phaseline.validate(tube(sweep=grid, seeds=3), device=DEVICE)
    found = phaseline.validate(tube(optimize=RANGES, seeds=3), device=DEVICE)
    assert found["feature_cnr"] > 0.97 * max(row["feature_cnr"] for row in brute["results"])
    assert found["simulations"] < brute["simulations"] / 3
    assert found["on_bound"] == ["detector.distance"]
    assert [row["mean_dose_gy"] for row in found["results"]] == pytest.approx([1] * found["points"], rel=1e-4)


def test_a_search_over_the_retrieval_simulates_once():
    spans = {"retrieval.delta_beta": {"from": 100, "to": 20000}}
    found = phaseline.validate(experiment(), optimize=spans, device=DEVICE)
    assert found["best"]["retrieval.delta_beta"] == pytest.approx(found["delta_beta_of_material"], rel=0.1)
    assert found["simulations"] == 1 and "on_bound" not in found


def test_a_search_is_resumed_shared_and_read_back():
    write_experiment("e.yaml", tube(seeds=2))
    line = "validate e.yaml --optimize source.energy=8keV:40keV --sweep retrieval.padding=edge,reflect"
    whole = succeed(f"{line} -o whole")
    again = succeed(f"{line} -o whole --resume")
    assert (again["points_made"], again["best"]) == (0, whole["best"])
    for shard in (0, 1):
        finish(start(f"{line} -o shared --shard {shard}/2"))
    assert rows_of("shared") == rows_of("whole")
    assert phaseline.check("whole/best.yaml")["mean_dose_gy"] == pytest.approx(1, rel=1e-4)


def test_the_mean_dose_of_a_slab_and_the_exposure_that_it_takes():
    slab = experiment([{"shape": "box", "size": "20 mm", "material": "water"}], distance="0 cm")
    settings = {"source.energy": "20 keV", "source.flux": "1e9 photons/s/mm2", "scan.frames": 5}
    found = phaseline.validate(slab, dose="3 Gy", set=settings, device=DEVICE)
    # NIST gives water's mass energy-absorption coefficient at 20 keV as 0.5503 cm²/g.
    depth = constants("water")["mu_per_m"] * 0.02
    per_photon_mm2 = 1e6 * 20e3 * 1.602e-19 * 0.05503 * (1 - np.exp(-depth)) / depth
    assert found["exposure_s"] == pytest.approx(3 / 5 / per_photon_mm2 / 1e9, rel=0.03)
    assert (found["dose_gy"], found["flux_per_s_mm2"]) == pytest.approx((3, 1e9), rel=1e-4)


@pytest.mark.parametrize("document", [tube, scanned])
def test_the_edge_width_is_the_detectors_blur(document):
    blurred = {"detector.distance": "0 m", "detector.psf_fwhm": "5 px", "simulation.supersampling": 4}
    found = phaseline.validate(document(seeds=2), set=blurred, device=DEVICE)
    assert found["edge_width_um"] == pytest.approx(40 * np.hypot(5, 1), rel=0.06)


def test_the_ring_correlation_follows_the_dose_and_no_filter():
    ratios = {"retrieval.delta_beta": [300, 1500]}
    low, high = (
        phaseline.validate(tube(sweep=ratios), dose=dose, device=DEVICE) for dose in ("20 uGy", "1 Gy")
    )
    weak, strong = low["results"]
    assert weak["frc_um"] == pytest.approx(strong["frc_um"], rel=0.15)
    assert low["frc_um"] > 2 * high["frc_um"]
    assert low["resolution_um"] == max(low["frc_um"], low["edge_width_um"])


def test_a_feature_in_the_noise_is_said_to_be_hidden():
    found = phaseline.validate(
        tube(),
        dose="0.2 mGy",
        set={"sample.tissue.radius": "0.1 mm", "detector.distance": "0 m"},
        device=DEVICE,
    )
    assert found["resolution_um"] > found["feature_width_um"] and found["feature_cnr"] < 1


def test_blurring_everything_does_not_win():
    ratios = {"retrieval.delta_beta": [200, 600, 1400, 5000, 20000]}
    found = phaseline.validate(tube(sweep=ratios), "out", device=DEVICE)
    cnr, resolution = ([row[key] for row in found["results"]] for key in ("feature_cnr", "resolution_um"))
    assert cnr == sorted(cnr) and resolution[2:] == sorted(resolution[2:])
    assert found["best"]["retrieval.delta_beta"] == 1400
    assert report_of("out")["plots"][0]["x"] == pytest.approx(resolution, rel=1e-4)
    limit = f"{1.01 * resolution[3]} um"
    assert phaseline.validate(tube(sweep=ratios), resolution=limit, device=DEVICE)["delta_beta_used"] == 5000
    sharpest = phaseline.validate(tube(sweep=ratios), objective="resolution", device=DEVICE)
    assert sharpest["resolution_um"] == min(resolution)


def test_the_error_is_split_and_the_tube_is_named():
    document = {**tube(), "validation": {}, "retrieval": {"material": "water"}}
    document["detector"]["photons"] = 1e4
    found = phaseline.validate(document, sweep={"detector.distance": ["1 cm", "2 cm"]}, device=DEVICE)
    assert "polypropylene and ethanol" in found["bias_cause"] and "two-material" in found["bias_remedy"]
    settings = {"detector.distance": found["best"]["detector.distance"]}
    noisy, mean = (
        phaseline.simulate(document, set={**settings, "detector.noise": noise}, device=DEVICE)
        for noise in (True, False)
    )
    images = [phaseline.retrieve(each, device=DEVICE) for each in (noisy, mean)]
    assert found["rms_noise_um"] == pytest.approx(np.std(images[0] - images[1]), rel=0.03)
    assert found["rms_bias_um"] == pytest.approx(
        np.sqrt(np.mean((images[1] - mean.truth["water"]) ** 2)), rel=0.01
    )
    assert "bias_cause" not in phaseline.validate(experiment(photons=100), device=DEVICE)


@pytest.mark.parametrize("source", [{}, {"source.distance": "0.5 m", "detector.distance": "10 cm"}])
def test_a_band_of_rows_gives_the_slice_of_the_whole_scan(source):
    document = {**scanned(), "scan": {"projections": 60, "axis_offset": "90 um"}}
    document["validation"] = {"in": "slices", "feature": "tissue,ethanol"}
    settings = {"sample.tissue.position.y": "0.62 mm", "source.profile": "8 mm", **source}
    phaseline.validate(document, "out", set=settings, device=DEVICE)
    row = int(report_of("out")["scenes"][0]["panels"][0]["title"].split()[1])
    pixel_mm = 0.04 / (1.2 if source else 1)
    assert row == pytest.approx(47.5 + 0.62 / pixel_mm, abs=1)
    whole = phaseline.simulate("out/best.yaml", device=DEVICE)
    expected = phaseline.reconstruct(whole, rows=row, axis=63.5 + 0.09 / pixel_mm, device=DEVICE)[0]
    assert np.abs(phaseline.read("out/slice.tif")[0] - expected).max() < 0.003 * expected.max()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--feature tisue,ethanol", "its names are tube, ethanol, tissue"),
        ("--feature tube,tube", "with itself"),
        ("--in-slices", "needs a scan that turns"),
        ("--dose 2MGy", "is not a dose"),
        ("--sweep detector.photons=10,20", "fixes detector.photons"),
        ("--sweep reconstruction.filter=ramp,hann", "without 'in: slices'"),
        ("--optimize detector.distance=1cm:1cm", "nothing to search"),
        ("--optimize detector.distance=1cm,2cm", "expected a range"),
        ("--optimize detector.distance=1cm:-2m", "detector.distance = -200 cm"),
        ("--set validation.dose=null", "needs noise"),
        ("--set sample.tissue.position.y=1m", "does not show"),
    ],
)
def test_what_cannot_be_judged_is_refused(flags, message):
    write_experiment("e.yaml", tube())
    assert message in refused(f"validate e.yaml -o out {flags}")
    assert not Path("out").exists()
