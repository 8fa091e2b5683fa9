"""check, validate and tune."""

import re
from pathlib import Path

import numpy as np
import phaseline
import pytest
from support import (
    DEVICE,
    SPHERE,
    experiment,
    finish,
    refused,
    report_of,
    rows_of,
    start,
    succeed,
    write_experiment,
)

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
PMMA = phaseline.material("PMMA", energy="15 keV")


def test_check_agrees_with_closed_forms():
    found = phaseline.check(SPHERE)
    wavelength = 1.239841984e-9 / 15
    assert found["fresnel_number"] == pytest.approx(1e-12 / (wavelength * 0.05))
    assert found["fringe_width_m"] == pytest.approx(np.sqrt(wavelength * 0.05))
    assert found["least_transmission"] == pytest.approx(np.exp(-PMMA["mu_per_m"] * 80e-6))
    assert found["greatest_phase_rad"] == pytest.approx(2 * np.pi * PMMA["delta"] * 80e-6 / wavelength)
    assert found["paganin_holds"] and not found["advice"] and "dose_gy" not in found
    simulated = phaseline.simulate(SPHERE, device=DEVICE).summary
    assert found["largest_phase_step_rad"] == pytest.approx(simulated["largest_phase_step_rad"], rel=0.1)
    far = phaseline.check(SPHERE, set={"detector.distance": "1 m"})
    assert not far["paganin_holds"]
    better = re.search(r"to about (.*)", far["advice"][0])[1]
    assert phaseline.check(SPHERE, set={"detector.distance": better})["regime"] == "near field"


TOMOGRAPHY = {"scan.type": "tomography", "scan.projections": 12}
CONE = {"source.distance": "1 mm", "detector.distance": "0 mm"}


@pytest.mark.parametrize(
    ("body", "settings", "is_seen"),
    [
        ({"position": ["67 um", "0 um", "0 um"]}, {}, True),
        ({"position": ["69 um", "0 um", "0 um"]}, {}, False),
        ({"position": ["0 um", "-61 um", "0 um"]}, {}, False),
        ({"position": ["0 um", "5 mm", "0 um"], "shape": "cylinder"}, {}, True),
        ({"position": ["5 mm", "0 um", "0 um"], "shape": "cylinder"}, {}, False),
        ({"position": ["200 um", "0 um", "0 um"]}, TOMOGRAPHY, True),
        ({"position": ["200 um", "70 um", "0 um"]}, TOMOGRAPHY, False),
        ({"position": ["90 um", "0 um", "900 um"]}, CONE, True),
        ({"position": ["50 um", "0 um", "-500 um"]}, CONE, False),
    ],
)
def test_a_body_that_no_projection_shows_is_named(body, settings, is_seen, recwarn):
    document = experiment([{"shape": "sphere", "radius": "20 um", "material": "PMMA", **body}])
    images = phaseline.simulate(document, set={"simulation.supersampling": 2, **settings}, device=DEVICE)
    assert images.truth["PMMA"].any() == is_seen
    warnings = [str(warning.message) for warning in recwarn]
    for messages in (warnings, phaseline.check(document, set=settings)["advice"]):
        assert any("a body of PMMA stays outside the field" in text for text in messages) != is_seen


def test_the_dose_is_fluence_times_energy_absorption():
    water = {"sample.0.material": "water", "source.energy": "20 keV", "detector.photons": 1e4}
    # NIST gives water's mass energy-absorption coefficient at 20 keV as 0.5503 cm²/g.
    assert phaseline.check(SPHERE, set=water)["dose_gy"] == pytest.approx(
        1e16 * 20e3 * 1.602e-19 * 0.05503, rel=0.03
    )


def test_converge_reports_the_change_on_a_finer_grid():
    coarse, fine = (
        phaseline.simulate(experiment(), converge=True, set={"simulation.supersampling": n}, device=DEVICE)
        for n in (2, 4)
    )
    change = np.sqrt(np.mean((coarse.projections - fine.projections) ** 2))
    assert coarse.summary["discretisation_error_rms"] == pytest.approx(change, rel=1e-3)
    assert fine.summary["discretisation_error_rms"] < change / 2


def test_a_sweep_finds_the_true_ratio_and_its_files_agree():
    summary = succeed(f"validate {SPHERE} -o out --sweep retrieval.delta_beta=500:4924.87:25:log")
    assert 1 / 1.1 < summary["best"]["retrieval.delta_beta"] / PMMA["delta_beta"] < 1.1
    assert summary["simulations"] == 1
    assert any("own is 1375" in line["text"] for line in report_of("out")["verdict"])
    assert min(float(row["rmse_um"]) for row in rows_of("out")) == summary["rmse_um"]

    images = phaseline.simulate(SPHERE, device=DEVICE)
    truth, thickness = images.truth["PMMA"][0], phaseline.read("out/thickness.tif")[0]
    again = phaseline.retrieve(images.projections[0], config="out/best.yaml", device=DEVICE)
    held = phaseline.retrieve(images, beta=PMMA["beta"], delta_beta=summary["delta_beta_used"], device=DEVICE)
    assert np.allclose(again, thickness, atol=1e-3) and np.allclose(held[0], thickness, atol=1e-3)
    residual = phaseline.read("out/residual.tif")[0].astype(float)
    assert np.allclose(residual, thickness - truth, atol=1e-5)
    assert summary["rmse_um"] == pytest.approx(np.sqrt(np.mean(residual**2)))
    assert summary["bias_um"] == pytest.approx(residual.mean(), abs=1e-7)
    background, inside = truth <= 0.01 * truth.max(), truth >= 0.5 * truth.max()
    contrast = thickness[inside].mean() - thickness[background].mean()
    assert summary["cnr"] == pytest.approx(contrast / residual[background].std(), rel=1e-4)
    fringes = [float(row["fringe"]) for row in rows_of("out")]
    assert fringes[0] > 0.1 and fringes == sorted(fringes, reverse=True) and fringes[-1] < 1e-3


def test_ssim_is_scikit_images():
    metrics = pytest.importorskip("skimage.metrics")
    noisy = experiment(photons=5000)
    summary = phaseline.validate(noisy, "out", seeds=1, device=DEVICE)
    truth = phaseline.simulate(noisy, device=DEVICE).truth["PMMA"][0].astype(float)
    theirs = metrics.structural_similarity(
        phaseline.read("out/thickness.tif")[0].astype(float), truth, data_range=np.ptp(truth)
    )
    assert summary["ssim"] == pytest.approx(theirs, abs=1e-6)


def test_edge_width_is_the_blur_of_a_contact_image():
    box = experiment(
        [{"shape": "box", "size": "44 um", "material": "PMMA"}], distance="0 cm", psf_fwhm="8 px"
    )
    assert phaseline.validate(box, device=DEVICE)["edge_width_px"] == pytest.approx(8, rel=0.04)


def test_several_keys_and_the_spread_over_seeds():
    sweep = {
        "retrieval.padding": ["edge", "reflect", "constant=1"],
        "detector.distance": {"from": "2 cm", "to": "0.1 m", "steps": 2},
    }
    summary = phaseline.validate(experiment(photons=1e4), sweep=sweep, device=DEVICE)
    assert summary["simulations"] <= 3  # The best point may have to be simulated again, for its images.
    row = summary["results"][3]
    assert (row["retrieval.padding"], row["detector.distance"], row["seeds"]) == ("reflect", "10 cm", 3)
    errors = []
    for seed in (1, 2, 3):
        images = phaseline.simulate(
            experiment(photons=1e4, distance="10 cm"), set={"simulation.seed": seed}, device=DEVICE
        )
        errors.append(
            np.sqrt(
                np.mean(
                    (phaseline.retrieve(images, padding="reflect", device=DEVICE) - images.truth["PMMA"]) ** 2
                )
            )
        )
    assert (row["rmse_um"], row["rmse_um_std"]) == pytest.approx(
        (np.mean(errors), np.std(errors, ddof=1)), rel=1e-3
    )


def test_the_limit_sets_the_exit_status():
    write_experiment("e.yaml", experiment())
    assert succeed("validate e.yaml -o out --max-rmse 2um")["passed"]
    assert "above the limit" in finish(start("validate e.yaml -o out --resume --max-rmse 10nm"), 1)[1]


def test_names_stay_text():
    name = '=1+1</script><b>"x,@DATA@'
    document = {
        **experiment(),
        "materials": {name: "PMMA"},
        "validation": {"sweep": {"sample.0.material": [name, "water"]}},
    }
    write_experiment("<i>.yaml", document)
    succeed("validate '<i>.yaml' -o out")
    assert rows_of("out")[0]["sample.0.material"] == "'" + name
    page = Path("out/report.html").read_text()
    assert "<b>" not in page and "<i>" not in page
    assert report_of("out")["axes"][0]["labels"][0] == name
    assert re.findall(r"https?://[^\s\"]+", page) == ["http://www.w3.org/2000/svg"]


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("detector.distanse=1cm,2cm", "did you mean 'distance'"),
        ("retrieval.delta_bta=1,2", "did you mean 'delta_beta'"),
        ("detector.distance=1cm,-2cm", "at detector.distance = -2cm"),
        ("detector.distance=1cm:2keV:3", "same kind"),
        ("retrieval.delta_beta=0:9:3:log", "one side of zero"),
        ("retrieval.method=[]", "has no values"),
    ],
)
def test_bad_sweeps_are_refused_before_any_work(sweep, message):
    assert message in refused(f"validate {SPHERE} -o out --sweep {sweep}")


@pytest.mark.parametrize("material", ["PMMA", "water", "Al", "Cu"])
@pytest.mark.parametrize("photons", [None, 1e4, 2000])
def test_tune_on_simulated_objects(material, photons):
    images = phaseline.simulate(
        SPHERE,
        set={"sample.0.material": material, "detector.photons": photons, "simulation.supersampling": 4},
        device=DEVICE,
    )
    own = phaseline.material(material, energy="15 keV")["delta_beta"]
    assert 1 / 1.4 < phaseline.tune(images, delta_beta=5, device=DEVICE)["delta_beta"] / own < 1.4


def test_tune_finds_the_distance_in_a_cone_beam():
    beads = {
        "shape": "sphere_pack",
        "count": 40,
        "radius": {"min": "0.5 um", "max": "3 um"},
        "container": {"size": "40 um"},
        "material": "PMMA",
    }
    cone = {
        **experiment([beads], distance="20 cm", pixel_size="0.8 um", width=256, height=256, photons=1e5),
        "simulation": {"supersampling": 2},
    }
    images = phaseline.simulate(cone, set={"source.distance": "7 cm"}, device=DEVICE)
    assert phaseline.tune(images, estimate="distance", distance="1 m", device=DEVICE)[
        "distance_m"
    ] == pytest.approx(0.2, rel=0.02)


@pytest.mark.parametrize(("sample", "photons"), [([], None), ([], 1000), (None, 30)])
def test_tune_declines_when_the_image_cannot_tell(sample, photons):
    images = phaseline.simulate(experiment(sample, photons=photons), device=DEVICE)
    for estimate, key in (("delta-beta", "delta_beta"), ("distance", "fresnel_number")):
        found = phaseline.tune(images, estimate, estimate=estimate, device=DEVICE)
        assert found[key] is None and found["reason"]
        assert not Path(estimate, "best.yaml").exists()


def test_the_tuned_config_keeps_the_other_settings():
    document = {**experiment(width=160, height=160), "retrieval": {"padding": "constant=1"}}
    phaseline.simulate(document, "sim", device=DEVICE)
    found = succeed("tune sim -o out --quantity phase --frames 0")
    expected = phaseline.retrieve(
        "sim", delta_beta=f"{found['delta_beta']:.4g}", quantity="phase", device=DEVICE
    )
    assert (phaseline.retrieve("sim", config="out/best.yaml", device=DEVICE) == expected).all()


def test_check_reads_the_retrieval_and_the_sweep_too():
    assert "PMAA" in refused(f"check {SPHERE} --set retrieval.material=PMAA")
    assert "distnce" in refused(f"check {SPHERE} --set 'validation.sweep={{detector.distnce: [1cm]}}'")


def test_whole_numbers_are_rounded_and_an_empty_field_is_named():
    write_experiment("e.yaml", experiment())
    summary = succeed(
        "validate e.yaml -o out --sweep simulation.supersampling=1:5:3:log --set sample.0.position.x=1mm"
    )
    assert [row["simulation.supersampling"] for row in rows_of("out")] == ["1", "2", "5"]
    assert "field of view" in summary["warnings"][0]
