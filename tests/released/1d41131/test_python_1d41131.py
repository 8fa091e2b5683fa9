"""Every name in phaseline.__all__, with every keyword."""

import dataclasses
from pathlib import Path

import numpy as np
import phaseline
import pint
import pytest
import tifffile
import yaml
from phaseline import DeviceError, InputError, OutputError, PhaselineWarning
from record_1d41131 import DEVICE, Results, bump, promised

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
expect = Results("python.jsonl").expect
Q = pint.Quantity

ON = {"device": DEVICE}
BEAM = {"energy": "15 keV", "distance": "1 cm", "pixel_size": "1 um", "padded_size": (96, 96), **ON}
METAL = {**BEAM, "material": "Al"}
FRAMES = bump(3)
FLAT = np.full((16, 24), 1100, np.uint16)
DARK = np.full((2, 16, 24), 100, np.uint16)
COUNTS = (100 + 1000 * FRAMES).astype(np.uint16)
EXPERIMENT = {
    "source": {"energy": "15 keV"},
    "sample": [
        {"shape": "sphere", "name": "bead", "radius": "9.2 um", "material": "Cu", "position": {"x": "0.3 um"}}
    ],
    "detector": {"distance": "1 cm", "pixel_size": "1 um", "width": 40, "height": 32},
    "simulation": {"supersampling": 2, "padding": "16 px", "tile": 64, "time_steps": 1},
}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bead.yaml").write_text(yaml.safe_dump(EXPERIMENT))
    Path("lines.txt").write_text("12000 1\n15000 3\n20000 2\n")
    images = {"counts": COUNTS, "flat": FLAT, "later": FLAT + 30, "dark": DARK, "frames": FRAMES}
    for name, image in {**images, "mask": np.uint8(FRAMES[0] < 0.56), "total": 50 * FRAMES[0]}.items():
        tifffile.imwrite(f"{name}.tif", image, photometric="minisblack")


def test_names():
    names = """DeviceError Filter InputError OutputError PhaselineWarning Propagator Retriever Simulation
        __version__ check filter info material propagate read retrieve schema simulate tune validate"""
    assert (
        set(names.split()) <= set(phaseline.__all__) and phaseline.info()["version"] == phaseline.__version__
    )
    bases = {
        InputError: ValueError,
        OutputError: OSError,
        DeviceError: RuntimeError,
        PhaselineWarning: UserWarning,
    }
    assert all(issubclass(kind, base) for kind, base in bases.items())


def test_lookups():
    expect("material", phaseline.material("PMMA", energy="15 keV"), 1e-6)
    expect("formula", phaseline.material(name="SiO2", energy=Q(2e4, "eV"), density=Q(2200, "kg/m**3")), 1e-6)
    expect("installation", promised(phaseline.info()))
    expect("info", phaseline.info(file=Path("flat.tif"), compare="later.tif"))
    expect("read", [phaseline.read("counts.tif"), phaseline.read(inputs=[Path("flat.tif"), "later.tif"])])
    expect(
        "check", promised(phaseline.check(experiment=EXPERIMENT, set={"detector.photons": 1e4}, **ON)), 1e-3
    )
    assert {*EXPERIMENT, "retrieval", "validation"} <= phaseline.schema()["properties"].keys()


def test_simulate():
    def fields(result):
        found = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
        return {**found, "experiment": yaml.safe_load(result.experiment), "summary": promised(result.summary)}

    plain = phaseline.simulate(EXPERIMENT, **ON)
    assert isinstance(plain, phaseline.Simulation)
    expect("simulation", fields(plain), 2e-4)
    expect("retrieved simulation", phaseline.retrieve(plain, **ON), 2e-4)
    for experiment in ("bead.yaml", Path("bead.yaml"), yaml.safe_load(plain.experiment)):
        assert np.allclose(
            phaseline.simulate(experiment=experiment, **ON).projections, plain.projections, atol=1e-6
        )
    changes = {
        "source": {"spectrum": [{"energy": Q(15, "keV")}], "flux": Q(1e12, "1/s/mm**2")},
        "detector.distance": Q(np.array([1, 2]), "cm"),
        "detector.exposure": Q(2, "ms"),
        "detector.noise": False,
        "detector.psf_fwhm": Q(1.5, "pixel"),
        "sample.bead.position": ("2 um", Q(1, "um"), 0),
        "scan": {"projections": np.int64(2), "range": Q(90, "degree")},
    }
    scan = phaseline.simulate(EXPERIMENT, set=changes, precision="double", threads=1, converge=True, **ON)
    expect("scan", fields(scan))
    expect("retrieved scan", phaseline.retrieve(scan, align=False, padded_size="96x96", **ON), 1e-3)

    expect(
        "written",
        promised(phaseline.simulate("bead.yaml", "out", format="nxtomo", save=["fine"], **ON)),
        2e-4,
    )
    assert (
        np.allclose(phaseline.read("out/scan.nx"), plain.projections, atol=1e-6) and Path("out/fine").is_dir()
    )
    for again, made in (({"overwrite": True}, 1), ({"resume": True}, 0)):
        assert (
            phaseline.simulate("bead.yaml", output=Path("out"), save="fine,wavefield", **again, **ON)[
                "frames_made"
            ]
            == made
        )


RETRIEVALS = {
    "material": METAL,
    "pint": {**METAL, "energy": Q(2e4, "eV"), "distance": Q(5, "mm"), "pixel_size": Q([1, 2], "um")},
    "formula": {**BEAM, "material": "SiO2", "density": Q(2.2, "g/cm**3"), "quantity": "phase"},
    "constants": {**BEAM, "delta": 1e-6, "beta": np.float64(1e-8), "alpha": None, "pixel_size": "1um,2um"},
    "ratio": {**BEAM, "delta_beta": "100", "padding": "constant=1", "pixel_size": {"x": "2 um", "y": "1 um"}},
    "alpha": {**BEAM, "alpha": 1e-3, "method": "generalized_paganin", "region": (2, 1, 9, 8)},
    "rate": {**BEAM, "regularization_rate": 2, "source_distance": "5 cm", "region": "2,1,9,8"},
    "spectrum": {
        **METAL,
        "energy": None,
        "spectrum": Path("lines.txt"),
        "energy_unit": "eV",
        "weights": "per_kev",
    },
    "spectrum dict": {**METAL, "energy": None, "spectrum": {"file": "lines.txt", "energy_unit": "eV"}},
    "host": {
        **METAL,
        "method": "two-material",
        "host_material": "water",
        "host_density": "1.1 g/cm3",
        "total_thickness": Q(0.1, "mm"),
    },
    "host constants": {
        **METAL,
        "method": "two-material",
        "host_delta": 1e-6,
        "host_beta": 1e-9,
        "total_thickness": Path("total.tif"),
    },
    "ctf": {
        **METAL,
        "method": "ctf",
        "distance": "20 cm",
        "ctf_alpha_low": 1e-3,
        "ctf_alpha_high": 0.1,
        "divide_by_mean": True,
        "psf_fwhm": "2 px",
        "source_distance": "1 m",
        "source_size": ["90 um", "50 um"],
    },
    "nonlinear": {**METAL, "method": "nonlinear", "iterations": 2, "tv_weight": 1e-4, "non_negative": True},
    "unsharp": {**METAL, "unsharp_sigma": 2, "unsharp_coefficient": 0.4, "unsharp_form": "imagej"},
    "repairs": {**METAL, "mask": Path("mask.tif"), "zingers": 0.035, "empty_beam": [0, 0, 3, 3]},
    "double": {**METAL, "precision": "double", "threads": 2},
    "config": {"config": EXPERIMENT, "set": {"detector.distance": "2 cm"}, **ON},
    "config file": {"config": Path("bead.yaml"), "delta_beta": 50, **ON},
}


@pytest.mark.parametrize("name", RETRIEVALS)
def test_retrieve_and_retriever(name):
    result = phaseline.retrieve(FRAMES[0], **RETRIEVALS[name])
    expect(f"retrieve {name}", result, 5e-4 if name in ("ctf", "nonlinear") else 1e-4)
    out = np.empty_like(result)
    assert phaseline.Retriever(**RETRIEVALS[name])(frames=FRAMES[0], out=out) is out
    assert np.allclose(out, result, atol=2e-3 * abs(result).max())


def test_what_retrieve_takes():
    expect("arrays", phaseline.retrieve(inputs=COUNTS, flats=FLAT, darks=DARK, dead_pixels=0.5, **METAL))
    expect("strides", phaseline.retrieve(FRAMES.astype(">f8")[None, ::2, ::-1], **METAL))
    expect("nested lists", phaseline.retrieve(FRAMES[0].tolist(), **METAL))
    expect(
        "frames",
        [phaseline.retrieve(FRAMES, frames=frames, **METAL) for frames in (1, "-2:", slice(0, None, 2))],
    )
    files = {
        "flats": ["flat.tif", Path("flat.tif")],
        "flats_after": "later.tif",
        "darks": Path("dark.tif"),
        **METAL,
    }
    expect("files", phaseline.retrieve([Path("counts.tif")], **files))
    expect("one flat", phaseline.retrieve("counts.tif", average="median", interpolate_flats=False, **files))
    both = {**METAL, "distance": ["1 cm", Q(2, "cm")], "align": False, "flats": [FLAT, FLAT + 9]}
    expect("distances", phaseline.retrieve([COUNTS[0], COUNTS[1]], **both), 1e-3)
    expect("prepared distances", phaseline.Retriever(**both)((COUNTS[0], COUNTS[1])), 1e-3)
    expect(
        "to a file",
        promised(phaseline.retrieve(FRAMES, "t.h5", format="dxchange", angles=Q(180, "degree"), **METAL)),
    )
    phaseline.retrieve("frames.tif", output=Path("t.nx"), quantity="transmission", angles="90 deg", **METAL)
    keyed = {
        "image_key": "/entry0000/instrument/detector/image_key",
        "angles": "/entry0000/sample/rotation_angle",
    }
    expect("image key", phaseline.retrieve("t.nx:/entry0000/instrument/detector/data", **keyed, **METAL))


def test_filter():
    colour = np.moveaxis((200 * FRAMES).astype(np.uint8), 0, -1)
    steps = [
        "median:size=3",
        {"convolve": {"kernel": [[1, 2, -1]], "flip": False}, "flip": None},
        {"gaussian": {"sigma_x": np.float32(1.5), "size": (5, 3)}},
        {"variable-blur": {"map": FRAMES[0], "scale": 2}},
        {"bin": {"factor": [2, 4]}},
    ]
    expect("steps", phaseline.filter(FRAMES, steps, **ON))
    expect("colour", [phaseline.filter(colour, "flip:y", color=color, **ON) for color in (None, True, False)])
    expect("gray", phaseline.filter(inputs=colour, steps={"gray": {}}, precision="double", **ON))
    expect("from a file", phaseline.filter(Path("counts.tif"), ("flip", "crop:9x7"), dtype=np.int16, **ON))
    Path("row.txt").write_text("1 2 1\n")
    step = {"convolve": {"kernel": Path("row.txt")}}
    expect(
        "to a folder",
        promised(phaseline.filter("counts.tif", step, output="out/", dtype="uint16", format="png", **ON)),
    )
    expect("the folder", phaseline.read("out"))
    out = np.empty((16, 24), np.uint8)
    assert phaseline.Filter(steps="channel:1", dtype="uint8", color=True, **ON)(images=colour, out=out) is out
    assert (out == colour[..., 1]).all()


def test_propagate():
    wave = np.exp(2j * FRAMES).astype(np.complex64)
    expect(
        "propagate", phaseline.propagate(wave=wave, energy="15 keV", distance="5 cm", pixel_size="1 um", **ON)
    )
    exact = {"pixel_size": ["1 nm", Q(2, "nm")], "propagator": "angular_spectrum", **ON}
    back = {"energy": Q(1, "keV"), "distance": Q(-20, "nm")}
    result = phaseline.propagate(FRAMES[0], precision="double", **exact, **back)
    expect("angular spectrum", result, 1e-6)
    out = np.empty_like(result)
    assert phaseline.Propagator(**exact)(wave=FRAMES[0].astype(float), out=out, **back) is out
    assert np.allclose(out, result)


def test_validate_and_tune():
    sweep = {
        "retrieval.delta_beta": range(10, 40, 20),
        "detector.distance": {"from": "1 cm", "to": Q(2, "cm"), "steps": 2},
    }
    expect(
        "validate",
        promised(phaseline.validate(EXPERIMENT, sweep=sweep, max_rmse=Q(1, "nm"), **ON)),
        5e-3,
        0.01,
    )
    noisy = {
        "sweep": {"retrieval.padding": ["edge", "reflect"]},
        "set": {"detector.photons": 1e4},
        "seeds": 2,
    }
    found = phaseline.validate(experiment="bead.yaml", output="sweep", max_rmse="1 mm", **noisy, **ON)
    rows = [(row["retrieval.padding"], row["seeds"], row["rmse_um"]) for row in found["results"]]
    expect("validate with noise", [found["output"], found["passed"], rows], 0.01)

    large = {
        "detector.width": 128,
        "detector.height": 128,
        "sample.0.radius": "30.2 um",
        "sample.0.material": "Al",
    }
    image = phaseline.simulate(EXPERIMENT, set={**large, "simulation.supersampling": 4}, **ON)
    expect("tune", promised(phaseline.tune(image, **ON)), 0.02)
    for series in ("50:200:3:log", [50, 100.0, 200]):
        phaseline.tune(
            inputs=image.projections, output="tuned", series=series, config=EXPERIMENT, overwrite=True, **ON
        )
        assert np.allclose(
            np.genfromtxt("tuned/results.csv", delimiter=",", names=True)["delta_beta"], [50, 100, 200]
        )
    expect("no rings", promised(phaseline.tune(np.ones((64, 64)), estimate="distance", **BEAM)))


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (InputError, lambda: phaseline.material("no such thing", energy="15 keV")),
        (InputError, lambda: phaseline.material("PMMA", energy=15)),
        (InputError, lambda: phaseline.material("PMMA", energy=Q(15, "m"))),
        (InputError, lambda: phaseline.read("absent.tif")),
        (InputError, lambda: phaseline.check({**EXPERIMENT, "detektor": {}})),
        (InputError, lambda: phaseline.simulate(EXPERIMENT, format="nxtomo")),
        (InputError, lambda: phaseline.simulate(EXPERIMENT, precision="half")),
        (InputError, lambda: phaseline.retrieve([], **METAL)),
        (InputError, lambda: phaseline.retrieve(FRAMES, **BEAM)),
        (InputError, lambda: phaseline.retrieve(FRAMES, iterations=3, **METAL)),
        (InputError, lambda: phaseline.retrieve(FRAMES, "flat.tif", **METAL)),
        (InputError, lambda: phaseline.retrieve(FRAMES, "t.tif", resume=True, **METAL)),
        (InputError, lambda: phaseline.Retriever(**METAL)(FRAMES, out=np.empty((2, 2), np.float32))),
        (InputError, lambda: phaseline.filter(FRAMES, "no-such-step", **ON)),
        (InputError, lambda: phaseline.filter(np.ones(5), "flip", **ON)),
        (TypeError, lambda: phaseline.filter(np.array([["a"]]), "flip", **ON)),
        (TypeError, lambda: phaseline.retrieve(FRAMES, enrgy="15 keV")),
        (TypeError, lambda: phaseline.Retriever(frames=1)),
        (DeviceError, lambda: phaseline.simulate(EXPERIMENT, device="cuda:63")),
    ],
)
def test_refusals(kind, call):
    with pytest.raises(kind):
        call()


def test_a_warning_names_the_caller():
    with pytest.warns(PhaselineWarning) as warnings:
        phaseline.retrieve(COUNTS, **METAL)
    assert warnings[0].filename == __file__
