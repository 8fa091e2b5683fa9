"""two-material in a spectrum, and a dense material in a soft volume."""

from functools import cache

import numpy as np
import phaseline
import pytest
from scipy import fft, ndimage
from support import DEVICE, refused, succeed

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
LINES = {10: 3, 14: 4, 20: 2, 30: 1}


@pytest.mark.parametrize("material", ["Al", "air"])
@pytest.mark.parametrize("is_uniform", [False, True])
def test_two_material_undoes_the_hardening_of_both(material, is_uniform):
    total_um = np.tile(np.linspace(300, 6000, 64), (32, 1)) if not is_uniform else np.full((32, 64), 3000.0)
    inner_um = np.linspace(0, 290, 32)[:, None] + 0 * total_um

    def transmission(energy):
        own, host = (
            phaseline.material(name, energy=f"{energy} keV")["mu_per_m"] for name in (material, "water")
        )
        return np.exp(-1e-6 * (own * inner_um + host * (total_um - inner_um)))

    image = sum(share * transmission(energy) for energy, share in LINES.items()) / sum(LINES.values())
    np.savetxt("lines.csv", list(LINES.items()), delimiter=",", header="energy_keV,photons", comments="")
    np.save("total.npy", total_um)
    found = phaseline.retrieve(
        image,
        method="two-material",
        spectrum="lines.csv",
        material=material,
        host_material="water",
        total_thickness="3 mm" if is_uniform else "total.npy",
        distance="0 m",
        pixel_size="1 um",
        device=DEVICE,
    )
    assert np.abs(found - inner_um).max() < 0.5


@pytest.mark.parametrize(("total", "is_doubted"), [("3 um", True), ("3 mm", False), ("30 mm", True)])
def test_a_thickness_that_the_host_cannot_hold_is_doubted(total, is_doubted):
    water, metal = (phaseline.material(name, energy="20 keV")["mu_per_m"] for name in ("water", "Al"))
    inner = np.linspace(0, 2e-4, 32) * np.ones((8, 1))
    np.save("frame.npy", np.exp(-water * (3e-3 - inner) - metal * inner))
    flags = "--energy 20keV --distance 1mm --pixel-size 5um --material Al --host-material water"
    found = succeed(f"retrieve frame.npy -o t.tif --method two-material {flags} --total-thickness '{total}'")
    assert any("cannot lie within" in text for text in found["warnings"]) == is_doubted


SIZE = 128


@cache
def calcified(noise):
    tissue = {"name": "tissue", "shape": "cylinder", "radius": "260 um", "material": "water"}
    grain = {
        "shape": "sphere",
        "radius": "30 um",
        "material": "bone",
        "position": {"x": "100 um"},
        "inside": "tissue",
    }
    document = {
        "source": {"energy": "22 keV"},
        "sample": [tissue, grain],
        "detector": {
            "distance": "50 cm",
            "pixel_size": "5 um",
            "width": SIZE,
            "height": 64,
            "photons": 2e4,
            "noise": noise,
        },
        "scan": {"projections": 160},
        "simulation": {"supersampling": 4},
    }
    return phaseline.simulate(document, device=DEVICE)


def volume(noise=False, **settings):
    return phaseline.reconstruct(calcified(noise), material="water", axis=63.5, device=DEVICE, **settings)


def width_at_half_height_px(profile, floor):
    fine = ndimage.zoom(profile.astype(float), 50, order=1, grid_mode=True, mode="nearest")
    return np.sum(fine > (floor + fine.max()) / 2) / 50


def test_a_calcification_keeps_its_width_and_the_tissue_its_noise():
    water, bone = (phaseline.material(name, energy="22 keV")["mu_per_m"] / 100 for name in ("water", "bone"))
    mixed, soft = volume(dense_material="bone"), volume()
    assert width_at_half_height_px(mixed[32, 64, 64:110], water) == pytest.approx(12, rel=0.05)
    assert mixed[31:33, 62:66, 82:86].mean() == pytest.approx(bone, rel=0.05)
    assert soft[32, 64, 84] < 0.5 * bone
    # No halo of the grain, and no fringe where the tissue meets the air.
    assert mixed[32, 64, 20:74] == pytest.approx(np.full(54, water), rel=0.1)
    assert mixed[32, 64, :20].max() < 1.1 * water

    tissue = np.s_[16:48, 40:88, 30:70]
    noise = (volume(True, dense_material="bone") - mixed)[tissue].std()
    assert noise == pytest.approx((volume(True) - soft)[tissue].std(), rel=0.1)


def test_the_soft_filter_is_the_ratio_of_the_two_lorentzians():
    water, bone = (phaseline.material(name, energy="22 keV") for name in ("water", "bone"))
    sharp_ratio = (bone["delta"] - water["delta"]) / (bone["beta"] - water["beta"])
    sharp = volume(True, delta_beta=sharp_ratio).astype(float)
    k2 = sum(np.meshgrid(*((np.pi * np.arange(n) / n) ** 2 for n in sharp.shape), indexing="ij", sparse=True))
    per_ratio = 1.239841984e-9 / 22 * 0.5 / (4 * np.pi) / 5e-6**2
    gain = (1 + per_ratio * sharp_ratio * k2) / (1 + per_ratio * water["delta_beta"] * k2)
    expected = fft.idctn(fft.dctn(sharp) * gain)
    # It has the interface of bone, but is so dense that no voxel counts as it.
    unseen = {
        "delta": water["delta"] + 100 * (bone["delta"] - water["delta"]),
        "beta": water["beta"] + 100 * (bone["beta"] - water["beta"]),
    }
    found = volume(True, dense_material="unseen", set={"materials.unseen": unseen})
    inner = np.s_[:, 44:84, 44:100]
    assert np.abs(found - expected)[inner].max() < 0.01 * expected.max()


def test_some_rows_and_delta_agree_with_the_whole():
    whole = volume(True, dense_material="bone")
    assert volume(True, dense_material="bone", rows="30:40:3") == pytest.approx(whole[30:40:3], abs=0.005)
    middle = volume(True, dense_material="bone", size=60)
    assert middle == pytest.approx(whole[:, 34:94, 34:94], abs=0.005)
    delta = volume(dense_material="bone", quantity="delta")[32, 64]
    expected = [phaseline.material(name, energy="22 keV")["delta"] for name in ("water", "bone")]
    assert [delta[30:60].mean(), delta[82:86].mean()] == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--material bone --dense-material water", "must absorb more"),
        ("--delta-beta 1000 --dense-material bone", "needs the soft one"),
        ("--material water --method ctf --dense-material bone", "needs the method paganin"),
        ("--material water --dense-threshold 0.5", "without a dense material"),
    ],
)
def test_materials_that_do_not_suit_are_refused(flags, message):
    np.save("scan.npy", np.ones((8, 8, 16), np.float32))
    beam = "--energy 22keV --distance 50cm --pixel-size 5um"
    line = f"reconstruct scan.npy -o out.tif {beam} --angles 180deg --axis 7.5"
    assert message in refused(f"{line} {flags}")
    assert any(
        "no voxel is dense" in text
        for text in succeed(f"{line} --material water --dense-material bone")["warnings"]
    )
