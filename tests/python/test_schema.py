"""The JSON Schema against the parser."""

import copy
from pathlib import Path

import numpy as np
import phaseline
import pytest
from support import ROOT, refused, succeed, write_tiff

jsonschema = pytest.importorskip("jsonschema")
yaml = pytest.importorskip("yaml")
SCHEMA = phaseline.schema()
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
EVERYTHING = f"""
format_version: 1
materials: {{a: {{formula: C5H8O2, density: 1.19 g/cm3}}}}
source:
  wiggler: {{electron_energy: 2 GeV, current: 0.2 A, field: 1 T, poles: 4, energies: {{to: 20 keV}}}}
  distance: 30 m
  size: {{x: 9 um, y: 1 um}}
  filters: [{{material: Al, thickness: 1 um}}]
  drift: {{per_frame: {{x: 1 nm}}, jitter: {{y: 1 nm}}}}
sample:
  - {{shape: sphere, radius: 1 um, material: a, position: {{x: 1 um}}, rotation: {{axis: y}},
     motion: [{{time: 0 s}}, {{time: 1 s}}]}}
  - {{shape: ellipsoid, radii: [1 um, 2 um, 3 um], material: a}}
  - {{shape: cylinder, radius: 1 um, material: a}}
  - {{shape: group, bodies: [{{shape: box, size: 1 um, material: a}}]}}
  - {{shape: thickness_map, file: map.tif, unit: um, pixel_size: 1 um, material: a}}
  - {{shape: mesh, file: "{ROOT}/configs/frame.obj", unit: um, material: a}}
  - {{shape: metaballs, balls: [{{radius: 1 um}}], material: a}}
  - {{shape: voxels, file: map.tif, voxel_size: 1 um, labels: {{"1": a}}}}
  - {{shape: sphere_pack, count: 1, radius: {{min: 1 um, max: 2 um}}, container: {{size: 9 um}}, material: a}}
  - {{shape: grating, period: 4 um, thickness: 1 um, material: a}}
  - {{shape: siemens_star, radius: 4 um, thickness: 1 um, material: a}}
optics:
  - {{shape: lens, radius: 1 mm, aperture: 9 um, material: Be}}
  - {{shape: aperture, radius: 1 mm}}
detector:
  {{distance: 5 cm, pixel_size: 1 um, width: 8, height: 8, photons: 9, exposure: 1 ms,
   scintillator: {{material: LuAG, thickness: 9 um}},
   objective: {{transmission: 1}}, camera: {{bits: 12}}}}
scan: {{type: laminography, projections: 2, tilt: 5 deg}}
simulation: {{padding: 4 px}}
retrieval: {{method: ctf}}
validation:
  seeds: 2
  sweep: {{detector.distance: {{from: 1 cm, to: 2 cm, steps: 2}}}}
  optimize: {{detector.photons: {{from: 5, to: 50}}}}
"""


def forms_of(schema):
    if "$ref" in schema:
        return forms_of(SCHEMA["$defs"][schema["$ref"].split("/")[-1]])
    return (
        [form for option in schema["anyOf"] for form in forms_of(option)] if "anyOf" in schema else [schema]
    )


def schema_at(document, path):
    """The part of the schema that the value at `path` matches, and that value."""
    schema = SCHEMA
    for key in path:
        document = document[key]
        child = (
            schema["items"]
            if isinstance(key, int)
            else schema.get("properties", {}).get(key) or schema["additionalProperties"]
        )
        schema = next(
            form
            for form in forms_of(child)
            if VALIDATOR.evolve(schema={**form, "$defs": SCHEMA["$defs"]}).is_valid(document)
        )
    return schema, document


@pytest.fixture
def everything():
    write_tiff("map.tif", np.ones((2, 2), np.uint8))
    return yaml.safe_load(EVERYTHING)


def maps_in(value, path=()):
    if isinstance(value, dict):
        yield path
    if isinstance(value, dict | list):
        for key, entry in value.items() if isinstance(value, dict) else enumerate(value):
            yield from maps_in(entry, (*path, key))


def test_each_map_has_the_keys_that_the_parser_knows(everything):
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    VALIDATOR.validate(everything)
    known = {path: schema_at(everything, path)[0].get("properties") for path in maps_in(everything)}
    known = {path: keys for path, keys in known.items() if keys and all(keys.values())}
    assert len(known) > 35
    for path, keys in known.items():
        broken = copy.deepcopy(everything)
        target = schema_at(broken, path)[1]
        # The parser answers a misspelt key with the nearest that it knows.
        for key in keys:
            target[f"{key}?"] = 1
            with pytest.raises(phaseline.InputError, match=rf"unknown key '{key}\?'.*did you mean '{key}'"):
                phaseline.check(broken)
            assert not VALIDATOR.is_valid(broken), path
            del target[f"{key}?"]


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("detector", "distance", 5),
        ("detector", "distance", "5 keV"),
        ("detector", "width", 1.5),
        ("detector", "pixel_size", "1"),
        ("scan", "type", "helical"),
        ("scan", "tilt", "5 m"),
        ("simulation", "supersampling", "fine"),
        ("source", "geometry", "fan"),
    ],
)
def test_both_refuse_a_bad_value(everything, section, key, value):
    everything[section][key] = value
    assert not VALIDATOR.is_valid(everything)
    with pytest.raises(phaseline.InputError):
        phaseline.check(everything)


@pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
@pytest.mark.parametrize("path", sorted((ROOT / "configs").glob("*.yaml")), ids=lambda path: path.stem)
def test_the_examples_are_valid_with_and_without_their_defaults(path):
    VALIDATOR.validate(yaml.safe_load(path.read_text()))
    small = {"detector.width": 8, "detector.height": 8, "scan": None, "simulation.supersampling": 1}
    VALIDATOR.validate(yaml.safe_load(phaseline.simulate(path, set=small, device="cpu").experiment))


def test_init_writes_a_file_that_runs():
    succeed("init new/e.yaml")
    assert phaseline.check("new/e.yaml")["paganin_holds"]
    assert (
        Path("new/experiment.schema.json").read_text()
        == (ROOT / "configs/experiment.schema.json").read_text()
    )
    assert "--overwrite" in refused("init new/e.yaml")
