"""What follows from the option tables, and the values that pass between Python and the library."""

import inspect
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import phaseline
import pytest
from support import BEAM, BUILD, DEVICE, ROOT, experiment, finish, noise, refused, start, succeed, write_tiff


def test_each_setting_is_a_key_a_flag_and_a_keyword():
    keys = set(phaseline.schema()["properties"]["retrieval"]["properties"])
    assert {"method", "delta_beta", "ctf_alpha_low", "zingers"} < keys
    flags = re.findall(r"^ +--(?:no-)?([a-z-]+)", finish(start("retrieve --help"))[0].decode(), re.M)
    assert keys < {flag.replace("-", "_") for flag in flags}
    for function in (phaseline.retrieve, phaseline.tune):
        assert keys < set(inspect.signature(function).parameters)


def test_the_help_lists_each_shape_with_its_keys():
    text = finish(start("simulate --help"))[0].decode()
    listed = dict(re.findall(r"^  ([a-z_]+) +(.*)", text.split("Shapes")[1].split("Example")[0], re.M))
    assert listed["cylinder"] == "radius, length"
    known = refused(f"check {ROOT}/configs/sphere.yaml --set sample.0.shape=egg").split("one of ")[1]
    assert known == ", ".join([*listed, "group"]) + "\n"


@pytest.mark.parametrize(
    "change",
    [
        "--zingers 0.3",
        "--average median",
        "--no-interpolate-flats",
        "--empty-beam 0,0,4,4",
        "--padding reflect",
        "--quantity phase",
        "--unsharp-sigma 1 --unsharp-coefficient 0.5",
        "--source-distance 1m",
    ],
)
def test_resume_notices_a_changed_setting(change):
    write_tiff("in.tif", noise(16, 16))
    line = f"retrieve in.tif -o out.tif {BEAM} --resume"
    succeed(line)
    assert succeed(line)["frames_resumed"] == 1
    assert "other parameters" in refused(f"{line} {change}")


@pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
@pytest.mark.parametrize("output", [None, "out"])
def test_swept_values_come_back_as_they_went_in(output):
    sweep = {"sample.0.position.x": ["-5 um", "5 um"], "retrieval.delta_beta": [1400]}
    rows = phaseline.validate(experiment(), output, sweep=sweep, device=DEVICE)["results"]
    assert [[row[key] for key in sweep] for row in rows] == [["-5 um", 1400], ["5 um", 1400]]
    assert np.isnan(rows[0]["dose_gy"])
    assert [path.name for path in Path().iterdir()] == ([output] if output else [])


def test_a_kernels_path_may_hold_a_comma():
    kernel = Path("a,b=c.txt")
    kernel.write_text("0 2 0\n")
    image = write_tiff("in.tif", noise(8, 8))
    step = {"convolve": {"kernel": kernel}}
    np.testing.assert_allclose(phaseline.filter(image, step, device=DEVICE), 2 * image, rtol=1e-6)
    phaseline.filter("in.tif", step, "out.tif", device=DEVICE)
    np.testing.assert_allclose(phaseline.read("out.tif")[0], 2 * image, rtol=1e-6)


@pytest.mark.parametrize(
    ("file", "header", "is_allowed"),
    [
        ("physics/retrieval/x.cpp", "physics/optics/optics.hpp", True),
        ("physics/optics/x.cpp", "physics/retrieval/retrieval.hpp", False),
        ("gpu/x.cu", "physics/optics/optics.hpp", False),
        ("core/x.hpp", "apps/settings/field.hpp", False),
        ("apps/python/x.cpp", "apps/cli/console.hpp", False),
        ("apps/undeclared/x.cpp", "core/image.hpp", False),
    ],
)
def test_an_include_against_the_layering_is_found(file, header, is_allowed):
    Path(file).parent.mkdir(parents=True)
    Path(file).write_text(f'#include "{header}"\n')
    check = [sys.executable, ROOT / "scripts/check-layers.py", ".", BUILD / "layers.txt"]
    done = subprocess.run(check, capture_output=True, text=True)
    assert (done.returncode == 0) == is_allowed
    assert (file in done.stderr) != is_allowed
