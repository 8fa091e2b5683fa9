"""Simulating gratings, masks, membranes and microstructure."""

from pathlib import Path

import numpy as np
import phaseline
import pytest
from beamlines import (
    POWDER,
    TUBE,
    WAVELENGTH_UM_KEV,
    beamline,
    centres,
    delta_of,
    grating,
    powder_scattering,
    rod,
    rod_refraction,
    slab,
    splitter,
    talbot_lau,
    turned,
    visibility_of,
)
from support import DEVICE, refused, succeed, write_experiment, write_tiff

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")


def simulate(document, **simulation):
    return phaseline.simulate(
        {**document, "simulation": document.get("simulation", {}) | simulation}, device=DEVICE
    )


def small_field(optics, stepping, source=None, distance="16 cm", sample=None, **detector):
    return {
        "source": source or {"energy": "25 keV"},
        "sample": sample or [rod(250, position={"x": "-150 um"})],
        "optics": optics,
        "detector": {"distance": distance, "pixel_size": "16 um", "width": 24, "height": 4, **detector},
        "scan": {"stepping": stepping} if stepping else {},
    }


G2_STEPS = {"optic": "G2", "steps": 3}
MASKS = [
    {
        "name": "M1",
        "shape": "mask",
        "period": "15.6 um",
        "aperture": "5 um",
        "thickness": "15 um",
        "position": {"z": "-1 cm"},
    },
    {
        "name": "M2",
        "shape": "mask",
        "period": "32 um",
        "aperture": "12 um",
        "thickness": "15 um",
        "position": {"z": "40 cm"},
    },
]
LAYERS = {"fill": "PMMA", "substrate": {"material": "Si", "thickness": "300 um"}}
SMALL_FIELDS = {
    "a quarter wave": small_field([splitter(4, 0.5), grating("G2", 4, 16)], G2_STEPS),
    "half a wave, before the sample": small_field(
        [splitter(4, -2, 180, duty_cycle=0.45), grating("G2", 2, 10, thickness="20 um", **LAYERS)],
        {"optic": "G1", "steps": 3},
        distance="10 cm",
    ),
    "a tube, a cone and moire": small_field(
        [splitter(4, 5), grating("G2", 5.8, 28.8, **turned(0.5))],
        G2_STEPS,
        {**TUBE, "distance": "45 cm", "size": {"x": "3 um", "y": "0 um"}},
        "28.8 cm",
        pixel_size="25 um",
    ),
    "masks": small_field(
        MASKS,
        {"optic": "M1", "positions": ["-3 um", "0 um", "4 um"]},
        {"energy": "25 keV", "distance": "40 cm", "size": {"x": "8 um", "y": "0 um"}},
        "40 cm",
        pixel_size="32 um",
    ),
    "a checkerboard": small_field(
        [
            splitter(8, 0.5, 180, pattern="checkerboard"),
            grating("G2", 4, 16, pattern="mesh", position={"x": "1.5 um", "y": "2 um", "z": "16 cm"}),
        ],
        G2_STEPS,
        sample=[{"shape": "sphere", "radius": "250 um", "material": "PMMA", "position": {"y": "90 um"}}],
        width=12,
    ),
    "a grid": small_field(
        [grating("G", 70, -1, pattern="pillars", thickness="8 um", **turned(20))], None, height=12
    ),
}


@pytest.mark.parametrize("name", SMALL_FIELDS)
def test_the_orders_give_what_the_wave_does(name):
    orders, wave = (simulate(SMALL_FIELDS[name], gratings=model) for model in ("orders", "wave"))
    assert (orders.summary["grating_model"], wave.summary["grating_model"]) == ("orders", "wave")
    mean = wave.flats.mean()
    flats, sample = (
        np.abs(a - b) / mean for a, b in ((orders.flats, wave.flats), (orders.projections, wave.projections))
    )
    rim = np.abs(np.gradient(wave.refraction_x, axis=-1)).max((0, 1)) > 0.25
    rim = np.convolve(rim, np.ones(3), "same") > 0
    assert np.ptp(wave.flats) > 0.2 * mean
    assert flats.max() < 0.01
    assert sample[..., ~rim].max() < flats.max() + 0.005


def test_a_source_grating_acts_as_a_source_of_slits_does_on_the_wave():
    slits = np.tile([1, 0, 0, 1], 3) * np.ones((1, 1))
    write_tiff("slits.tif", slits.astype(np.float32))
    source = {"energy": "25 keV", "distance": "40 cm"}
    optics = [splitter(4, 0.5), grating("G2", 8, 41)]
    document = small_field(optics, G2_STEPS, source, "41 cm", pixel_size="32 um", height=1)
    wave = simulate(
        document | {"source": source | {"spot": {"file": "slits.tif", "pixel_size": "2 um"}}}, gratings="wave"
    )
    wide = source | {"size": {"x": "24 um", "y": "2 um"}, "spot": "rectangle"}
    orders = simulate(
        document | {"source": wide, "optics": [grating("G0", 8, -40, thickness="1 mm"), *optics]}
    )
    assert np.ptp(wave.flats) > 0.3 * wave.flats.mean()
    np.testing.assert_allclose(2 * orders.flats, wave.flats, atol=0.003)
    np.testing.assert_allclose(2 * orders.projections[..., :14], wave.projections[..., :14], atol=0.003)


def test_perfect_gratings_give_a_triangle():
    """At the first Talbot distance, a quarter-wave grating's image is a square wave."""
    distance_cm = 1e-4 * 4**2 / 2 * 25 / WAVELENGTH_UM_KEV
    optics = [splitter(4, 0) | {"material": "clear"}, grating("G2", 4, distance_cm, thickness="1 mm")]
    document = small_field(optics, {"optic": "G2", "steps": 16}, distance=f"{distance_cm} cm")
    curve = simulate({**document, "materials": {"clear": {"delta": 1e-6, "beta": 0}}}).flats[:, 0, 0]
    triangle = np.abs(np.arange(16) - 8) / 8
    assert min(np.abs(curve - triangle).max(), np.abs(curve - 1 + triangle).max()) < 0.004


def test_a_source_grating_keeps_the_visibility_only_if_it_matches():
    def visibility(document):
        return np.median(visibility_of(simulate(document).flats))

    matching, wrong, without = talbot_lau(), talbot_lau(g0_um=11), talbot_lau()
    del without["optics"][0]
    assert visibility(matching) > 0.3
    assert visibility(matching) == pytest.approx(phaseline.check(matching)["visibility"], rel=0.01)
    assert visibility(wrong) < 0.01
    assert visibility(without) < 0.01
    assert phaseline.check(matching)["advice"] == []
    assert "the period of G0 does not match: it should be 10.081 um" in phaseline.check(wrong)["advice"][0]
    assert "put a source grating" in " ".join(phaseline.check(without)["advice"])


def test_a_source_grating_may_lie_on_the_source():
    document = talbot_lau()
    document["optics"] = [
        grating("G0", 6.1 * 160 / 95, -40),
        splitter(6.1, 25),
        grating("G2", 6.1 * 160 / 65, 120),
    ]
    assert np.median(visibility_of(simulate(document).flats)) > 0.3


def test_check_gives_the_distances_and_periods_of_the_textbook():
    wavelength = WAVELENGTH_UM_KEV / 25 * 1e-6
    document = small_field(
        [splitter(4, 0, 180), grating("G2", 2, 12.1)], {"optic": "G2", "steps": 5}, distance="12.1 cm"
    )
    found = phaseline.check(document)
    np.testing.assert_allclose(
        found["talbot_distances_m"], np.array([1, 3, 5]) * 16e-12 / 8 / wavelength, rtol=1e-6
    )
    assert found["matching_period_m"] == pytest.approx(2e-6)
    assert found["sensitivity_rad_per_urad"] == pytest.approx(2 * np.pi * 0.121 / 2, rel=1e-6)
    assert found["visibility"] == pytest.approx(8 / np.pi**2, rel=0.02)
    assert found["gratings"][0]["thickness_m"] == pytest.approx(wavelength / 2 / delta_of("Si", 25))
    assert found["advice"] == []
    for change, words in (
        ({"optics.1.period": "2.1 um"}, "the fringes there have 2 um"),
        ({"optics.1.position.z": "8.2 cm"}, "the nearest Talbot distance is 12.1 cm"),
        ({"scan.stepping.optic": "G1", "scan.stepping.steps": 4}, "only 2 places of the stepping curve"),
    ):
        assert words in " ".join(phaseline.check(document, set=change)["advice"])
    assert "walk off their pixels" in " ".join(
        phaseline.check(beamline("edge-illumination"), set={"optics.0.period": "4.95 um"})["advice"]
    )


def test_check_foretells_the_noise_of_the_refraction():
    document = talbot_lau()
    document["detector"]["photons"] = 5000
    noise = phaseline.retrieve(simulate(document), quantity="refraction-x", device=DEVICE).std()
    assert noise == pytest.approx(phaseline.check(document)["angular_noise_urad"], rel=0.05)


def test_steps_come_first_in_any_scan_and_stray_as_told():
    stepping = {"optic": "G2", "steps": 4, "error": "50 nm", "drift": "2 nm"}
    write_experiment(
        "e.yaml", talbot_lau(projections=30, flats=2, stepping=stepping) | {"sample": [rod(100)]}
    )
    succeed("simulate e.yaml -o out --set detector.height=4")
    angles, steps = (
        np.loadtxt(f"out/truth/{name}.csv", delimiter=",", skiprows=1)[:, 1] for name in ("angles", "steps")
    )
    assert len(list(Path("out/flats").iterdir())) == 8
    np.testing.assert_allclose(angles, np.repeat(np.arange(30) * 6, 4), atol=1e-9)
    strayed = steps - np.arange(120) % 4 * 15.447 / 4 - 0.002 * (8 + np.arange(120))
    assert abs(strayed.mean()) < 0.015
    assert strayed.std() == pytest.approx(0.05, rel=0.2)
    # Each frame of the empty beam lies on the stepping curve at the place that the table gives.
    seen = phaseline.read("out/projections")[:, 0, 0]
    waves = np.exp(2j * np.pi * np.outer(steps, np.arange(4)) / 15.447)
    basis = np.hstack([waves.real, waves.imag])
    assert np.std(seen - basis @ np.linalg.lstsq(basis, seen, rcond=None)[0]) < 2e-3 * seen.mean()
    succeed("simulate out/experiment.yaml -o again")
    np.testing.assert_array_equal(phaseline.read("again/projections"), phaseline.read("out/projections"))


def test_a_membrane_is_random_and_moves_whole():
    membrane = {"name": "M", "shape": "membrane", "grain_size": "8 um", "layers": 3, "material": "Al"}
    document = small_field(
        [membrane], {"optic": "M", "positions": ["0 um", {"x": "6 um", "y": "-4 um"}]}, distance="0 m"
    )
    document["detector"] |= {"pixel_size": "2 um", "width": 256, "height": 256, "psf_fwhm": "0 px"}
    mu = phaseline.material("Al", energy="25 keV")["mu_per_m"] * 1e-6
    thickness = -np.log(simulate(document, supersampling=4).flats) / mu
    np.testing.assert_allclose(thickness[1, :-2, 3:], thickness[0, 2:, :-3], atol=1e-6 / mu)
    radii = np.linspace(0.35, 0.5, 1000)
    assert thickness.mean() == pytest.approx(3 * np.mean(4 / 3 * np.pi * radii**3) * 8 / 0.85, rel=0.01)
    power = np.abs(np.fft.fft2(thickness[0] - thickness[0].mean())) ** 2
    assert power.max() < 0.005 * power.sum()  # No lattice shows.


@pytest.mark.parametrize("model", ["wave", "orders"])
@pytest.mark.parametrize("z_cm", [-2, 8])
def test_a_microstructure_washes_out_a_grids_shadow(model, z_cm):
    document = small_field(
        [grating("G", 8, z_cm, thickness="10 um")], None, distance="30 cm", sample=[slab("powder", 1.5)]
    )
    document["detector"] |= {"pixel_size": "1 um", "width": 64}
    run = simulate(document | {"materials": {"powder": POWDER}}, gratings=model, padding="none")
    sample, flat = (np.abs(np.fft.rfft(stack[0, 0])) for stack in (run.projections, run.flats))
    correlation_um = WAVELENGTH_UM_KEV / 25 * 1e4 * (30 - max(z_cm, 0)) / 8
    expected = np.exp(-1500 * powder_scattering(25, correlation_um))
    assert 0.1 < expected < 0.7
    assert sample[8] / sample[0] / (flat[8] / flat[0]) == pytest.approx(expected, rel=0.005)
    np.testing.assert_allclose(run.visibility, expected, rtol=0.002)


def test_the_truth_has_the_refraction_and_the_visibility():
    document = beamline("stepping", [rod(300, "powder")])
    write_experiment("e.yaml", document)
    succeed("simulate e.yaml -o out --save refraction,visibility")
    run = simulate(document)
    for name in ("refraction-x", "refraction-y", "visibility"):
        np.testing.assert_allclose(
            phaseline.read(f"out/{name}"), getattr(run, name.replace("-", "_")), atol=1e-3
        )
    delta = 0.95 * delta_of("water", 25) + 0.05 * delta_of("Al", 25)
    np.testing.assert_allclose(
        run.refraction_x[0, 5, 32:128], rod_refraction(centres(96, 5), 300, delta), rtol=0.005, atol=2e-4
    )
    succeed("simulate e.yaml -o out --overwrite")
    assert not Path("out/visibility").exists()


def test_a_mask_before_the_sample_spares_it_the_dose():
    document = beamline("edge-illumination")
    document["detector"]["photons"] = 1000
    bare = {key: value for key, value in document.items() if key in ("source", "sample", "detector")}
    bars = np.exp(-60e-6 * phaseline.material("Au", energy="25 keV")["mu_per_m"])
    share = 2 / 4.9 + 2.9 / 4.9 * bars
    assert phaseline.check(document)["mean_dose_gy"] == pytest.approx(
        5 * share * phaseline.check(bare)["mean_dose_gy"]
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("scan.stepping.optic=G9", "no optic called 'G9'"),
        ("optics.1.thickness=3um", "phase_shift"),
        ("optics.1.design_energy=", "design_energy"),
        ("optics.0.position.z=-41cm", "behind the source"),
        ("optics.1.material=powder", "in the sample only"),
        ("simulation.gratings=orders --set simulation.slices=3", "the sample in one slice"),
        ("simulation.gratings=wave --set sample.0.material=powder", "need simulation.gratings: orders"),
        ("scan.flats=1 --save fine", "no wave and no fine intensity"),
    ],
)
def test_what_cannot_be_simulated_is_refused(change, words):
    write_experiment("e.yaml", talbot_lau() | {"materials": {"powder": POWDER}, "sample": [rod(100)]})
    assert words in refused(f"simulate e.yaml -o out --set {change}")
