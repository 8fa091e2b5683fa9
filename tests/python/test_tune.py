"""The δ/β that tune finds: its interval, the kinds of edge, and scans."""

import numpy as np
import phaseline
import pytest
from delta_beta import answer_for
from radiographs import radiograph
from scipy import ndimage
from support import DEVICE, experiment, report_of, succeed

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
LYING_WIRE = {
    "shape": "cylinder",
    "radius": "20 um",
    "material": "Al",
    "rotation": {"axis": "z", "angle": "90 deg"},
}


def ratio_between(one, other="air"):
    a, b = (phaseline.material(name, energy="15 keV") for name in (one, other))
    return (a["delta"] - b["delta"]) / (a["beta"] - b["beta"])


def ball(material, radius, x=0, **more):
    return {
        "shape": "sphere",
        "radius": f"{radius} um",
        "material": material,
        "position": {"x": f"{x} um"},
        **more,
    }


def test_scenes_of_another_simulator():
    answers = [answer for seed in range(24) if (answer := answer_for(seed, device=DEVICE)).miss is not None]
    assert len(answers) >= 22
    assert np.median([answer.miss for answer in answers]) < 0.05
    assert sum(answer.holds_truth for answer in answers) >= 19
    assert np.median([answer.half_width for answer in answers]) < 0.1


@pytest.mark.parametrize("blur", ["1 px", "3 px"])
def test_a_filter_that_is_hardly_wider_than_a_pixel(blur):
    # A decay length of 1.6 pixels.
    document = experiment(
        [ball("own", 40)], distance="3.9 mm", width=128, height=128, psf_fwhm=blur, photons=1e6
    )
    document["materials"] = {"own": {"delta": 1e-6, "beta": 1e-8}}
    found = phaseline.tune(phaseline.simulate(document, device=DEVICE), device=DEVICE)
    low, high = found["delta_beta_interval"]
    assert 85 < low < 100 < high < 115


def test_materials_side_by_side_each_get_their_value():
    sample = [ball("PMMA", 45, -70), ball("Al", 30, 70)]
    images = phaseline.simulate(experiment(sample, width=288, height=160, photons=1e5), device=DEVICE)
    left, right = sorted(phaseline.tune(images, device=DEVICE)["edge_kinds"], key=lambda kind: kind["column"])
    assert left["column"] < 144 < right["column"]
    assert (left["delta_beta"], right["delta_beta"]) == pytest.approx(
        (ratio_between("PMMA"), ratio_between("Al")), rel=0.1
    )


@pytest.mark.parametrize("content", ["water", "ethanol"])
def test_the_edges_inside_a_tube_are_a_kind_of_their_own(content):
    sample = [
        {"name": "tube", "shape": "cylinder", "radius": "300 um", "material": "Kapton"},
        {"name": "ethanol", "shape": "cylinder", "radius": "280 um", "material": "ethanol", "inside": "tube"},
        ball(content, 90, 60, inside="ethanol"),
    ]
    document = experiment(sample, pixel_size="2 um", width=384, height=256, photons=1e5)
    images = phaseline.simulate(document, set={"simulation.supersampling": 6}, device=DEVICE)
    found = sorted(kind["delta_beta"] for kind in phaseline.tune(images, device=DEVICE)["edge_kinds"])
    inner = [ratio_between("water", "ethanol")] if content == "water" else []
    assert found == pytest.approx([*inner, ratio_between("Kapton")], rel=0.12)


@pytest.mark.parametrize("material", ["PMMA", "Al"])
@pytest.mark.parametrize("seed", range(3))
def test_blotches_in_the_beam_give_no_confident_wrong_answer(material, seed):
    document = experiment([ball(material, 30)], distance="1 cm", width=192, height=192, photons=5e4)
    images = phaseline.simulate(document, set={"simulation.supersampling": 4}, device=DEVICE)
    blotches = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(192, 192)), 15)
    frame = images.projections[0] / 5e4 * (1 + 0.002 * blotches / blotches.std())
    found = phaseline.tune(frame, energy="15 keV", distance="1 cm", pixel_size="1 um", device=DEVICE)
    assert found["delta_beta"] or material == "PMMA"
    for kind in found["edge_kinds"]:
        assert kind["interval"][0] / 1.1 < ratio_between(material) < kind["interval"][1] * 1.1


@pytest.mark.parametrize("rows", [2, 6])
@pytest.mark.parametrize(
    ("body", "depth"), [(ball("PMMA", 40), 0.005), (LYING_WIRE, 0.001)], ids=["ball", "wire"]
)
def test_a_monochromators_stripes_are_levelled(body, depth, rows):
    document = experiment([body], distance="1 cm", width=192, height=256, photons=1e5)
    images = phaseline.simulate(document, set={"simulation.supersampling": 4}, device=DEVICE)
    stripes = ndimage.gaussian_filter(np.random.default_rng(rows).normal(size=(256, 1)), rows)
    frame = images.projections[0] / 1e5 * (1 + depth * stripes / stripes.std())
    found = phaseline.tune(frame, energy="15 keV", distance="1 cm", pixel_size="1 um", device=DEVICE)
    low, high = found["delta_beta_interval"]
    assert low < ratio_between(body["material"]) < high
    # The wire fills its rows, so its own stripes stay, and the interval has to allow for them.
    assert high / low < (2 if body is LYING_WIRE else 1.3)


def test_a_value_that_only_the_votes_give_comes_with_a_warning():
    crowded = radiograph(1366)
    with pytest.warns(phaseline.PhaselineWarning, match="no empty beam"):
        found = phaseline.tune(crowded.transmission, **crowded.beam, device=DEVICE)
    assert found["delta_beta"] == pytest.approx(crowded.delta_beta, rel=0.1)


def test_more_frames_narrow_the_interval():
    images = phaseline.simulate(
        {
            **experiment(photons=1e4, distance="1 cm", width=128, height=128),
            "scan": {"frames": 16, "flats": 200},
        },
        device=DEVICE,
    )
    with pytest.warns(phaseline.PhaselineWarning, match="may be far out"):
        one = phaseline.tune(images, frames="0", device=DEVICE)
    pooled = phaseline.tune(images, device=DEVICE)
    assert pooled["frames_used"] == list(range(0, 16, 2))
    assert np.ptp(np.log(pooled["delta_beta_interval"])) < 0.7 * np.ptp(np.log(one["delta_beta_interval"]))


def test_a_scans_report_cuts_through_what_the_tube_holds():
    tube = {"name": "tube", "shape": "cylinder", "radius": "40 um", "material": "PMMA"}
    grain = {**ball("Al", 12, inside="tube"), "position": {"y": "10 um"}}
    scan = {**experiment([tube, grain], distance="1 cm"), "scan": {"projections": 60}}
    phaseline.tune(phaseline.simulate(scan, device=DEVICE), "out", series=[170, 1400], device=DEVICE)
    profile = report_of("out")["scenes"][0]["panels"][0]["profile"]["lines"][0]["y"]
    mu = phaseline.material("Al", energy="15 keV")["mu_per_m"] / 100
    assert profile[48] == pytest.approx(mu, rel=0.2)


def test_a_scans_report_shows_the_slices_that_reconstruct_makes():
    scan = {**experiment([ball("Al", 20, 9)], distance="1 cm", height=48), "scan": {"projections": 60}}
    phaseline.simulate(scan, "scan", device=DEVICE)
    succeed("tune scan -o out --series 50,170 --set reconstruction.rows=20")
    for scene, ratio in zip(report_of("out")["scenes"], (50, 170), strict=True):
        panel = scene["panels"][0]
        expected = phaseline.reconstruct("scan", rows=20, delta_beta=ratio, device=DEVICE)[0, panel["row"]]
        assert panel["profile"]["lines"][0]["y"] == pytest.approx(expected, rel=1e-3, abs=1e-3)
