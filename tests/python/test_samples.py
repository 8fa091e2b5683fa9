"""Volumes, mixtures, projected truth, and samples that move from one exposure to the next."""

import csv
import warnings
from pathlib import Path

import numpy as np
import phaseline
import pytest
import tifffile
from support import DEVICE, experiment, finish, refused, start, succeed, write_experiment

WAVELENGTH_UM = 1.239841984e-3 / 15


def simulate(document, **changes):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return phaseline.simulate(document, device=DEVICE, set=changes)


def volume(name, values):
    tifffile.imwrite(name, values, photometric="minisblack")
    return name


def constants(name):
    found = succeed(f"material '{name}' --energy 15keV")
    return np.array([found["delta"], found["beta"]]), found["density_g_cm3"]


def in_contact(**body):
    return experiment([{"shape": "voxels", "voxel_size": "1 um", **body}], distance="0 m", width=10, height=6)


GRADED = np.random.default_rng(1).uniform(0, 1, (4, 6, 10)).astype(np.float32)


def test_a_graded_volume_holds_fractions_or_densities():
    for body in (
        {"file": volume("a.tif", GRADED)},
        {"file": volume("b.tif", GRADED * constants("Al")[1]), "values": "density"},
        {
            "file": volume("c.tif", np.uint16(np.rint(GRADED * 60000))),
            "values": "fraction",
            "scale": 1 / 60000,
        },
    ):
        assert simulate(in_contact(material="Al", **body)).truth["Al"][0] == pytest.approx(
            GRADED.sum(0), abs=1e-4
        )


def test_a_volume_of_delta_and_beta_gives_their_integrals():
    delta, beta = 2e-6 * GRADED, 3e-8 * GRADED[::-1, ::-1]
    mu = beta * 4 * np.pi / WAVELENGTH_UM * 1e4
    files = {
        key: volume(f"{key}.tif", values) for key, values in {"delta": delta, "beta": beta, "mu": mu}.items()
    }
    for keys, ratio, (own_delta, own_beta) in (
        (["delta", "beta"], {}, (delta, beta)),
        (["delta", "mu"], {}, (delta, beta)),
        (["delta"], {"delta_beta": 50}, (delta, delta / 50)),
        (["mu"], {"delta_beta": 50}, (50 * beta, beta)),
    ):
        document = in_contact(**{key: files[key] for key in keys}, **ratio)
        result = simulate(document, **{"detector.psf_fwhm": "0 px"})
        assert result.phase[0] == pytest.approx(-2 * np.pi / WAVELENGTH_UM * own_delta.sum(0), rel=1e-5)
        assert result.attenuation[0] == pytest.approx(4 * np.pi / WAVELENGTH_UM * own_beta.sum(0), rel=1e-5)
        assert result.projections == pytest.approx(np.exp(-result.attenuation), abs=2e-6)


@pytest.mark.parametrize(
    "body, cause",
    [
        ({"delta": "a.tif"}, "delta_beta: is missing"),
        ({"delta": "a.tif", "delta_beta": 5}, "they are small"),
        ({"delta": "a.tif", "material": "Al"}, "material"),
        ({"file": "nan.tif", "material": "Al"}, "not a finite number"),
        ({"file": "a.tif", "labels": {1: "Al"}}, "labels are whole numbers"),
        ({"file": "a.tif"}, "material: is missing"),
    ],
)
def test_a_volume_that_cannot_be_meant_is_refused(body, cause):
    volume("a.tif", GRADED)
    volume("nan.tif", np.where(GRADED > 0.9, np.nan, GRADED))
    write_experiment("own.yaml", in_contact(**body))
    assert cause in refused("simulate own.yaml -o out")


def test_a_volume_that_is_hardly_meant_is_named():
    hounsfield = in_contact(file=volume("a.tif", -1000 * GRADED), values="density", material="water")
    swapped = in_contact(delta=volume("b.tif", 1e-9 * GRADED), beta=volume("c.tif", 1e-6 * GRADED))
    for document, words in ((hounsfield, "negative on the whole"), (swapped, "swapped")):
        write_experiment("own.yaml", document)
        assert words in "".join(succeed("check own.yaml")["warnings"])


def test_nothing_displaces_a_graded_volume():
    document = in_contact(file=volume("a.tif", GRADED), material="water", name="host")
    document["sample"].append({"shape": "sphere", "radius": "1 um", "material": "air", "inside": "host"})
    write_experiment("own.yaml", document)
    assert "inside a graded volume" in refused("simulate own.yaml -o out")


def test_a_reconstructed_volume_is_simulated_again():
    bodies = [
        {"shape": "sphere", "radius": "9 um", "material": "Al", "position": ["12 um", "-4 um", "7 um"]},
        {"shape": "sphere", "radius": "6 um", "material": "Al", "position": ["-9 um", "6 um", "-15 um"]},
    ]
    document = experiment(bodies, distance="2 mm", width=56, height=32) | {"scan": {"projections": 90}}
    write_experiment("own.yaml", document | {"simulation": {"supersampling": 4}})
    succeed("simulate own.yaml -o scan --save volume,slices,phase")
    succeed("reconstruct scan -o delta.tif --quantity delta")
    succeed("reconstruct scan -o levels/ --dtype uint16")
    succeed("reconstruct scan -o fraction.h5 --quantity fraction")
    phase = phaseline.read("scan/phase")[::30]
    ratio = float(np.divide(*constants("Al")[0]))
    for keys, tolerance in (
        ({"delta": "scan/volume/delta", "mu": "scan/volume/mu"}, 0.04),
        ({"delta": "scan/slices/delta", "beta": "scan/slices/beta", "voxel_size": "1 um"}, 0.04),
        ({"delta": "delta.tif", "delta_beta": ratio}, 0.1),
        ({"mu": "levels", "delta_beta": ratio}, 0.1),
        ({"file": "fraction.h5", "material": "Al"}, 0.1),
    ):
        again = document | {"sample": [{"shape": "voxels", **keys}], "scan": {"projections": 3}}
        assert np.linalg.norm(simulate(again).phase - phase) < tolerance * np.linalg.norm(phase), keys

    write_experiment(
        "again.yaml", document | {"sample": [{"shape": "voxels", "delta": "delta.tif", "delta_beta": 9}]}
    )
    assert "hold at 15 keV" in refused("simulate again.yaml -o out --set source.energy=20keV")
    write_experiment(
        "again.yaml", document | {"sample": [{"shape": "voxels", "file": "delta.tif", "material": "Al"}]}
    )
    assert "under the key 'delta'" in refused("simulate again.yaml -o out")


def slab_of(materials):
    """δ and β of the material `mix`."""
    box = {"shape": "box", "size": "100 um", "material": "mix"}
    result = simulate(experiment([box], width=2, height=2) | {"materials": materials})
    return np.array([-result.phase.mean(), result.attenuation.mean() / 2]) * WAVELENGTH_UM / (200 * np.pi)


def test_a_mixture_is_the_sum_of_what_it_holds():
    (water, _), (ethanol, light) = constants("water"), constants("ethanol")
    assert slab_of({"mix": {"by_volume": {"water": 0.3, "ethanol": "70 %"}}}) == pytest.approx(
        0.3 * water + 0.7 * ethanol, rel=1e-5
    )
    assert slab_of({"mix": {"by_mass": {"water": 0.5, "ethanol": 0.5}}}) == pytest.approx(
        (water + ethanol / light) / (1 + 1 / light), rel=1e-5
    )
    # Hydrogen is 11.19% of water's mass. xraylib rounds its atomic weight to 1.01.
    elements = {"by_mass": {"H": "11.21 %", "O2": "88.79 %"}, "density": "1 g/cm3"}
    assert slab_of({"mix": elements}) == pytest.approx(water, rel=1e-3)
    nested = {"resin": {"delta": 2e-6, "beta": 4e-9}, "wet": {"by_volume": {"resin": 0.5, "water": 0.5}}}
    assert slab_of(nested | {"mix": {"by_volume": {"wet": 0.5, "water": 0.5}}}) == pytest.approx(
        0.75 * water + [5e-7, 1e-9], rel=1e-5
    )


@pytest.mark.parametrize(
    "mix, cause",
    [
        ({"by_mass": {"water": 0.5, "ethanol": 0.3}}, "not to 0.8"),
        ({"by_mass": {"water": 0.5, "mix": 0.5}}, "contains itself"),
        ({"by_mass": {"water": 0.99, "NaCl": 0.01}}, "needs a density"),
        ({"by_mass": {"H": 0.102, "C": 0.143, "N": 0.034, "O": 0.721}}, "with a gas in it"),
        ({"by_mass": {"water": 0.5, "resin": 0.5}}, "only by volume"),
        ({"by_volume": {"water": 1.5, "ethanol": -0.5}}, "negative"),
    ],
)
def test_an_impossible_mixture_is_refused(mix, cause):
    write_experiment(
        "own.yaml", experiment() | {"materials": {"resin": {"delta": 1e-6, "beta": 0}, "mix": mix}}
    )
    assert cause in refused("check own.yaml")


def test_the_projected_truth_is_what_a_retrieval_aims_at():
    write_experiment("own.yaml", experiment(distance="1 cm"))
    succeed("simulate own.yaml -o out --save phase,attenuation")
    in_memory = simulate("own.yaml")
    for quantity in ("phase", "attenuation"):
        truth = tifffile.imread(next(Path("out", quantity).iterdir()))
        assert truth == pytest.approx(getattr(in_memory, quantity)[0], rel=1e-5)
        retrieved = phaseline.retrieve("out", quantity=quantity, device=DEVICE)[0]
        assert np.linalg.norm(retrieved - truth) < 0.05 * np.linalg.norm(truth)
    succeed("simulate own.yaml -o out --overwrite")
    assert not Path("out/phase").exists()


def test_a_sample_moves_along_the_beam_between_exposures():
    window = {"shape": "aperture", "radius": "25 um", "thickness": "1 um", "position": {"z": "20 cm"}}
    document = experiment(
        [{"shape": "sphere", "radius": "4 um", "material": "PMMA"}], exposure="1 s", noise=False
    )
    document["source"] |= {"distance": ["10 cm", "12 cm"], "flux": "1e12 photons/s/mm2"}
    document["detector"] |= {"distance": ["90 cm", "88 cm"], "pixel_size": "2 um"}
    write_experiment("own.yaml", document | {"optics": [window], "simulation": {"supersampling": 2}})
    succeed("simulate own.yaml -o out")
    succeed("simulate out/distance_1/experiment.yaml -o second")
    both = simulate("own.yaml")
    assert np.array_equal(both.projections[1], phaseline.read("out/distance_1/projections"))
    assert phaseline.read("second/projections") == pytest.approx(both.projections[1], rel=1e-4)
    # The source, the optics and the detector have stayed where they were, and the shadow has shrunk.
    assert both.flats[1].sum() == pytest.approx(both.flats[0].sum(), rel=1e-3)
    assert both.truth["PMMA"][1].sum() / both.truth["PMMA"][0].sum() == pytest.approx(
        (10 / 12) ** 2, rel=1e-3
    )

    doses = [succeed(f"check out/distance_{i}/experiment.yaml")["dose_gy"] for i in range(2)]
    assert doses[1] == pytest.approx(doses[0] * (10 / 12) ** 2, rel=1e-4)
    assert succeed("check own.yaml")["scan_dose_gy"] == pytest.approx(sum(doses), rel=1e-4)

    flags = "--method ctf --quantity phase --material PMMA"
    succeed(f"retrieve out -o own.tif {flags}")
    succeed(f"retrieve out/distance_0 out/distance_1 -o each.tif {flags}")
    assert np.array_equal(phaseline.read("own.tif"), phaseline.read("each.tif"))
    assert "lists 2 distances" in refused("check own.yaml --set detector.distance=90cm")


def test_a_wobbling_axis_stores_its_true_shifts():
    sphere = {"shape": "sphere", "radius": "5 um", "material": "PMMA"}
    document = experiment([sphere], pixel_size="0.5 um", width=64, height=48, distance="1 mm")
    document |= {
        "scan": {"projections": 200, "wobble": {"x": "1.5 um", "y": "0.5 um"}},
        "simulation": {"supersampling": 4},
    }
    write_experiment("own.yaml", document)
    succeed("simulate own.yaml -o out")
    with open("out/truth/shifts.csv", newline="") as table:
        stored = np.array(
            [[row[key] for key in ("x_um", "y_um", "x_px", "y_px")] for row in csv.DictReader(table)], float
        )
    truth = phaseline.read("out/truth/PMMA")
    centroids = [
        (truth * (index - index.mean())).sum((1, 2)) / truth.sum((1, 2)) for index in np.mgrid[:48, :64][::-1]
    ]
    assert np.transpose(centroids) == pytest.approx(stored[:, 2:], abs=0.02)
    assert stored[:, :2].std(axis=0) == pytest.approx([1.5, 0.5], rel=0.15)
    assert phaseline.simulate("own.yaml", device=DEVICE).shifts == pytest.approx(stored[:, :2])


def test_validate_warns_of_what_its_simulation_misplaces():
    far = {"shape": "sphere", "radius": "9 um", "material": "PMMA", "position": {"z": "-40 cm"}}
    sweep = {"validation": {"sweep": {"retrieval.delta_beta": [1000, 2000]}}}
    write_experiment("own.yaml", experiment([far]) | sweep)
    assert "raise simulation.slices" in "".join(succeed("validate own.yaml -o out")["warnings"])


def test_timings_name_the_path():
    write_experiment("own.yaml", experiment())
    for flags, words in (("", "fused kernels"), ("--precision double", "because of double precision")):
        out, _ = finish(start(f"simulate own.yaml -o out --overwrite --timings {flags}"))
        assert words in out.decode()


@pytest.mark.parametrize("flags", ["", "--set detector.photons=100", "--set simulation.tile=20"])
def test_an_image_that_is_not_finite_is_an_error(flags):
    thickness = np.zeros((8, 8), np.float32)
    thickness[3, 3] = -1e9
    body = {
        "shape": "thickness_map",
        "file": volume("map.tif", thickness),
        "unit": "um",
        "pixel_size": "1 um",
    }
    write_experiment(
        "own.yaml", experiment([body | {"material": "Pb", "position": {"x": "-41 um"}}], distance="1 mm")
    )
    assert "not finite" in finish(start(f"simulate own.yaml -o out {flags}"), 2)[1]
