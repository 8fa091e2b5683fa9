"""What check notices, and the experiment that init makes of a scan."""

from pathlib import Path

import numpy as np
import phaseline
import pytest
import yaml
from support import DEVICE, SPHERE, experiment, finish, refused, start, succeed, write_tiff

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
CAMERA = {"type": "scintillator", "scintillator": {"material": "CsI", "thickness": "20 um"}}


def advice_of(document, **settings):
    return " ".join(phaseline.check(document, set=settings)["advice"])


@pytest.mark.parametrize(
    "detector",
    [
        {"type": "counting", "bits": 12},
        {**CAMERA, "camera": {"bits": 12}},
        {**CAMERA, "camera": {"full_well": 3000}},
    ],
)
@pytest.mark.parametrize("photons", [100, 1e5])
def test_saturation_is_foreseen(detector, photons):
    document = experiment(photons=photons, **detector)
    flats = phaseline.simulate(document, set={"scan.flats": 1}, device=DEVICE).flats
    assert ("saturated" in advice_of(document)) == (np.ptp(flats) < 0.001 * flats.mean()) == (photons > 100)


def test_a_grating_is_noticed_and_a_window_is_not():
    grating = {
        "shape": "grating",
        "period": "8 um",
        "thickness": "10 um",
        "material": "Si",
        "position": {"z": "1 cm"},
    }
    window = {"shape": "box", "size": ["1 cm", "1 cm", "50 um"], "material": "Be", "position": {"z": "1 cm"}}
    assert phaseline.check({**experiment(), "optics": [window]})["paganin_holds"]
    found = phaseline.check({**experiment(), "optics": [grating]})
    assert not found["paganin_holds"] and any("optics in the beam" in text for text in found["advice"])
    phaseline.simulate({**experiment(), "optics": [grating]}, "behind", device=DEVICE)
    assert any("grating" in text for text in succeed("retrieve behind -o t.tif")["warnings"])


def test_coarse_pixels_have_phase_contrast_if_the_decay_length_exceeds_them():
    # The decay lengths are 0.1 and 3.4 pixels, and the fringes are narrower than one at both.
    near, far = (experiment(pixel_size="30 um", distance=distance) for distance in ("1 mm", "1 m"))
    assert "little phase contrast" in advice_of(near)
    assert "little phase contrast" not in advice_of(far)


def test_too_few_angles_are_noticed():
    assert "too few angles" in advice_of(experiment(), **{"scan.projections": 20})
    assert "less than a half turn" in advice_of(
        experiment(), **{"scan.projections": 200, "scan.range": "120 deg"}
    )
    assert "angles" not in advice_of(experiment(), **{"scan.projections": 200})


@pytest.mark.parametrize(
    ("z", "scan", "is_too_wide"),
    [
        (25, {}, False),
        (45, {}, True),
        (45, {"range": "360 deg", "axis_offset": "30 um"}, False),
        (75, {"range": "360 deg", "axis_offset": "30 um"}, True),
    ],
)
def test_a_sample_that_turns_out_of_the_field_is_noticed(z, scan, is_too_wide):
    bead = {"shape": "sphere", "radius": "10 um", "material": "PMMA", "position": {"z": f"{z} um"}}
    document = {**experiment([bead], width=96), "scan": {"projections": 400, **scan}}
    assert ("wider than the field" in advice_of(document)) == is_too_wide


@pytest.mark.parametrize(
    ("axis", "scan", "diameters"),
    [("z", {}, 3), ("x", {}, 1), ("x", {"projections": 17, "range": "382.5 deg"}, 3)],
)
def test_bodies_behind_each_other_add_up(axis, scan, diameters):
    sample = [
        {"shape": "sphere", "radius": "12 um", "material": "Cu", "position": {axis: f"{at} um"}}
        for at in (-30, 0, 30)
    ]
    mu = phaseline.material("Cu", energy="15 keV")["mu_per_m"]
    found = phaseline.check({**experiment(sample), "scan": scan})
    assert found["least_transmission"] == pytest.approx(np.exp(-mu * diameters * 24e-6), rel=1e-4)


def test_the_foreseen_time_grows_with_the_work():
    def seconds(**settings):
        return phaseline.check(SPHERE, set=settings)["estimated_seconds_cpu"]

    assert seconds(**{"scan.projections": 1000}) == pytest.approx(1000 * seconds())
    assert seconds(**{"scan.frames": 1000}) < 100 * seconds()  # A still sample is propagated once.


def test_init_takes_a_scans_geometry_counts_and_angles():
    document = {
        **experiment(photons=5000, width=160),
        "scan": {"projections": 30, "range": "360 deg", "start": "10 deg", "flats": 4},
    }
    document["source"]["distance"] = "2 m"
    phaseline.simulate(document, "sim", format="nxtomo", device=DEVICE)
    Path("sim/scan.nx").rename("scan.nx")
    assert succeed("init --from scan.nx like.yaml")["guessed"] == []
    written = yaml.safe_load(Path("like.yaml").read_text())
    assert written["source"] == document["source"]
    assert written["detector"] == {**document["detector"], "photons": pytest.approx(5000, rel=0.01)}
    assert written["scan"] == {**document["scan"], "type": "tomography", "darks": 1}
    assert phaseline.check("like.yaml")["photons"] == written["detector"]["photons"]
    assert "already exists" in refused("init --from scan.nx like.yaml")


def test_init_sees_through_a_cameras_gain_and_says_what_it_guessed():
    random = np.random.default_rng(1)
    for name in ("frames/a0", "flats/f0", "flats/f1"):
        write_tiff(f"{name}.tif", (8 * random.poisson(900, (256, 256)) + 100).astype(np.uint16))
    line = "init --from frames --flats flats --darks 100 --pixel-size 3um"
    assert "does not say its energy, distance" in finish(start(line))[1]
    assert phaseline.check("experiment.yaml")["photons"] == pytest.approx(900, rel=0.15)
    assert "without --from" in refused("init other.yaml --energy 20keV")
