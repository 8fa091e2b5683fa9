"""Every command, flag, filter step and key of an experiment file. Outputs are read without phaseline."""

import csv
import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import yaml
from PIL import Image
from record_1d41131 import DEVICE, Results, bump, promised

HERE = Path(__file__).resolve().parent
PROGRAM = Path(os.environ.get("PHASELINE_BUILD_DIR", HERE.parents[2] / "build")).resolve() / "bin/phaseline"
EXPERIMENTS = yaml.safe_load((HERE / "experiments.yaml").read_text())
expect = Results("command_line.jsonl").expect

FRAMES = bump(3)
COUNTS = (100 + 1000 * FRAMES).astype(np.uint16)
CORNERS = ["0 0 0", "7 0 0", "0 6 0", "0 0 5"]
FACES = [(1, 3, 2), (1, 2, 4), (2, 3, 4), (1, 4, 3)]
TEXTS = {
    "plain.yaml": yaml.safe_dump(EXPERIMENTS["plain"]),
    "lines.txt": "energy (keV), photons\n12, 1\n15, 3\n20, 2\n",
    "other.txt": "energy (keV), photons\n12, 3\n15, 3\n20, 1\n",
    "wide.txt": "500 1\n600 3\n700 2\n",
    "constants.txt": "14000 2.3e-6 1.4e-8\n16000 1.8e-6 8.1e-9\n",
    "emission.txt": "500 1\n550 3\n600 1\n",
    "efficiency.txt": "400 0.4\n700 0.8\n",
    "kernel.txt": "1/4 0.5 -1\n2 0 1\n0 0 3\n",
    "corner.obj": "".join([*(f"v {at}\n" for at in CORNERS), *(f"f {a} {b} {c}\n" for a, b, c in FACES)]),
    "corner.stl": "solid\n"
    + "".join(
        "facet\nouter loop\n" + "".join(f"vertex {CORNERS[i - 1]}\n" for i in face) + "endloop\nendfacet\n"
        for face in FACES
    ),
}
GRID = "--pixel-size 1um --padded-size 96x96"
BEAM = f"--energy 15keV --distance 1cm {GRID}"
HOSTED = f"frames.tif {BEAM} --material Al --method two-material"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in TEXTS.items():
        Path(name).write_text(text)
    flats = np.uint16([1080, 1085, 1120])[:, None, None] + (20 * FRAMES).astype(np.uint16)
    flats[:, 5, 7] = 400
    darks = np.full_like(COUNTS, 100)
    images = {"frames": FRAMES, "moved": np.roll(FRAMES, 2, 2), "image": FRAMES[0], "total": 50 * FRAMES[1]}
    images |= {"counts": COUNTS, "flats": flats, "later": flats + 30, "darks": darks, "offset": darks + 20}
    images |= {"mask": np.uint8(FRAMES[0] < 0.56), "labels": np.uint8([[[1, 0], [2, 3]], [[2, 2], [0, 1]]])}
    for name, image in images.items():
        tifffile.imwrite(f"{name}.tif", image, photometric="minisblack")
    Image.fromarray(np.moveaxis((200 * FRAMES).astype(np.uint8), 0, -1)).save("colour.png")
    with h5py.File("scan.h5", "w") as file:
        file["data"] = np.concatenate([darks[:1], flats[:1], COUNTS])
        file["key"], file["other_key"] = [2, 1, 0, 0, 0], [2, 1, 0, 0, 1]
        file["turn"] = [0.0, 0, 10, 20, 40]


def run(line, status=0, given=b""):
    words = [PROGRAM, *shlex.split(line), "--device", DEVICE]
    done = subprocess.run(words, input=given, capture_output=True, timeout=120)
    assert done.returncode == status, f"{line}\n{done.stderr.decode(errors='replace')}"
    assert status == 0 or done.stderr
    return done.stdout


def summary(line, status=0):
    return promised(json.loads(run(f"{line} --json", status)))


def pages(path):
    with tifffile.TiffFile(path) as file:
        return np.stack([page.asarray() for page in file.pages])


def contents(path):
    """What a file or a folder holds. Of previews and reports, only that they are there."""
    path = Path(path)
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if not file.name.startswith("."))
        if all(file.suffix == ".tif" for file in files):
            return {"last": files[-1].name, "stack": np.concatenate([pages(file) for file in files])}
        return {file.name: contents(file) for file in files}
    if path.name in ("preview.png", "report.html"):
        return path.stat().st_size > 0
    if path.suffix == ".yaml":
        return yaml.safe_load(path.read_text("utf-8"))
    if path.suffix == ".csv":
        rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
        return {column: [row[column] for row in rows] for column in rows[0]}
    if path.suffix == ".png":
        return np.array(Image.open(path))
    if path.suffix == ".tif":
        with tifffile.TiffFile(path) as file:
            recorded = dict(re.findall(r"(?m)^(\w+)=(.*)$", file.pages[0].description))
        return {"recorded": recorded, "stack": pages(path)}
    with h5py.File(path) as file:
        return group_contents(file)


def group_contents(group):
    def value(item):
        if isinstance(item, h5py.Group):
            return group_contents(item)
        data = item.asstr()[()] if h5py.check_string_dtype(item.dtype) else item[()]
        data = data.tolist() if np.ndim(data) == 1 else data
        return [data, item.attrs["units"]] if "units" in item.attrs else data

    return {name: value(item) for name, item in group.items() if name != "program"}


def test_lookups():
    for flag in ("--version", "--help", "-h"):
        assert subprocess.run([PROGRAM, flag], capture_output=True, check=True).stdout
    expect("installation", summary("info"))
    expect("info", summary("info counts.tif --compare flats.tif"))
    expect("material", summary("material SiO2 --energy 15keV --density 2.2g/cm3"), 1e-6)
    expect("check", summary("check plain.yaml --set detector.photons=1e4 --set sample.0.radius=4um"), 1e-3)
    expect("init", summary("init"))
    run("init beads.yaml")
    run("init beads.yaml", 2)
    run("init beads.yaml --overwrite")
    run("check beads.yaml")
    assert "properties" in json.loads(Path("experiment.schema.json").read_text("utf-8"))
    assert run("material PMMA --energy 15keV --threads 1 --batch 1 --precision double --resume --timings")


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_experiments(name):
    Path("own.yaml").write_text(yaml.safe_dump(EXPERIMENTS["plain"] | EXPERIMENTS[name], sort_keys=False))
    found = summary("simulate own.yaml -o out")
    expect(f"simulate {name}", [found, contents("out")], 4e-3 if name == "noise" else 2e-4)


def test_flags_of_simulate():
    flags = "--format nxtomo --save fine,wavefield --save slices --converge --precision double --timings"
    found = summary(f"simulate plain.yaml --output out {flags} --set 'scan={{projections: 2}}' --threads 1")
    expect("simulate with flags", [found, contents("out")])
    expect("info on a scan", summary("info out/scan.nx"))
    expect(
        "retrieve a simulation",
        [summary("retrieve out -o t.tif --padded-size 96x96"), contents("t.tif")],
        2e-4,
    )
    run("simulate plain.yaml -o out", 2)
    assert run("simulate plain.yaml -o out --format tiff --overwrite --quiet") == b""
    assert summary("simulate plain.yaml -o out --resume")["frames_made"] == 0


#: A retrieval, and changes that each alter its result. A flag in a change replaces all those of its name.
RETRIEVALS = {
    f"frames.tif {BEAM} --material Al": [
        *(
            "--energy 20keV",
            "--distance 2cm",
            "--source-distance 5cm",
            "--pixel-size 1um,2um",
            "--material Ti",
        ),
        *("--density 2g/cm3", "--delta-beta 50", "--alpha 1e-3", "--regularization-rate 2"),
        *(
            "--method generalized-paganin",
            "--quantity transmission",
            "--quantity attenuation",
            "--quantity phase",
        ),
        *("--padding reflect", "--padding symmetric", "--padding zeros", "--padded-size 30x20"),
        *("--mask mask.tif", "--zingers 0.035", "--empty-beam 0,0,3,3", "--frames 1:", "--frames ::2"),
        *("--region 2,1,9,8", "--precision double"),
    ],
    "frames.tif --energy 15keV --distance 1cm --pixel-size 1um --delta 1e-6 --beta 1e-8 --padding none": [
        *("--delta 2e-6", "--beta 2e-8"),
    ],
    f"frames.tif {BEAM} --delta-beta 100 --padding constant=1 --unsharp-sigma 2 --unsharp-coefficient 0.4": [
        *(
            "--padding constant=0.9",
            "--unsharp-sigma 1",
            "--unsharp-coefficient 0.2",
            "--unsharp-form imagej",
        ),
    ],
    f"frames.tif --spectrum lines.txt --distance 1cm {GRID} --material Al": [
        *("--spectrum other.txt", "--weights per_kev", "--weights per_0.1%bw", "--weights power"),
    ],
    f"frames.tif --spectrum wide.txt --energy-unit keV --distance 1mm {GRID} --material W": [
        "--energy-unit eV",
    ],
    f"{HOSTED} --host-material water --total-thickness 0.1mm": [
        *(
            "--host-material PMMA",
            "--host-density 1.2g/cm3",
            "--total-thickness 50um",
            "--total-thickness total.tif",
        ),
    ],
    f"{HOSTED} --host-delta 1e-6 --host-beta 1e-9 --total-thickness 9um": [
        *("--host-delta 5e-7", "--host-beta 2e-9"),
    ],
    f"frames.tif moved.tif {BEAM} --distance 20cm --source-distance 1m --material Al --method ctf": [
        *(
            "--ctf-alpha-low 1e-3",
            "--ctf-alpha-high 5",
            "--divide-by-mean",
            "--no-align",
            "--psf-fwhm 3px",
        ),
        *("--source-size 200um,100um", "--source-distance 9cm --source-distance 90cm"),
    ],
    f"frames.tif {BEAM} --material Al --method nonlinear --iterations 2 --frames :2 --empty-beam 0,0,3,3": [
        *("--iterations 1", "--tv-weight 0.01", "--non-negative", "--psf-fwhm 2um"),
    ],
    f"counts.tif {BEAM} --material Al --flats flats.tif --flats-after later.tif --darks darks.tif": [
        *("--flats flats.tif --flats later.tif", "--flats-after flats.tif", "--darks offset.tif"),
        *("--average median", "--no-interpolate-flats", "--dead-pixels 0.5"),
    ],
    f"scan.h5:/data {BEAM} --material Al --image-key /key --angles /turn": [
        "--image-key /other_key",
        "--angles 90deg",
    ],
    "frames.tif --config plain.yaml --padded-size 96x96": [
        "--set detector.distance=2cm",
        "--set retrieval.delta_beta=50",
    ],
}


@pytest.mark.parametrize("line", RETRIEVALS)
def test_retrievals_and_that_resume_refuses_another(line):
    tolerance = 5e-4 if "nonlinear" in line or "ctf" in line else 1e-4
    assert not summary(f"retrieve {line} -o half.tif --shard 0/2")["complete"]
    expect(f"retrieve {line}", [summary(f"retrieve {line} -o t.tif --batch 2"), contents("t.tif")], tolerance)
    whole = pages("t.tif")
    for change in RETRIEVALS[line]:
        other = re.sub(rf"{change.split()[0]} \S+", "", line) + " " + change
        run(f"retrieve {other} -o half.tif --resume", 2)
        run(f"retrieve {other} --output t.tif --overwrite")
        expect(f"retrieve {line} with {change}", contents("t.tif"), tolerance)
    assert summary(f"retrieve {line} -o half.tif --resume")["frames_resumed"] > 0
    assert np.allclose(pages("half.tif"), whole, atol=tolerance * abs(whole).max())


@pytest.mark.parametrize(
    "output", ["t/ --frames 1:", "t.nx", "t.h5 --format nxtomo --angles 180deg", "t.h5 --format dxchange"]
)
def test_outputs_of_retrieve(output):
    scan = "scan.h5:/data --image-key /key --set retrieval.angles=/turn"
    run(f"retrieve {scan} {BEAM} --material Al -o {output}")
    expect(f"retrieve to {output}", [contents(output.split()[0]), summary(f"info {output.split()[0]}")])


def test_each_flag_of_retrieve_is_a_key_too():
    for line, changes in RETRIEVALS.items():
        # All of a retrieval's changes at once. Those that exclude the others follow below.
        inputs, *flags = " ".join([line, *changes]).split(" --")
        keys = {}
        for flag, *value in map(str.split, flags):
            keys[flag.removeprefix("no-").replace("-", "_")] = value[0] if value else flag[:3] != "no-"
        if "config" in keys:
            continue
        for key in ("alpha", "regularization_rate", "precision", "frames", "mask"):
            keys.pop(key, None)
        keys["distance"] = ["1 cm", "20 cm"][: len(inputs.split())]
        Path("own.yaml").write_text(yaml.safe_dump({"retrieval": keys}))
        run(f"retrieve {inputs} --config own.yaml -o t.tif --overwrite")
        expect(f"keys of {line}", contents("t.tif"), 5e-4 if "method" in keys else 1e-4)
    for keys in ("alpha: 1e-3, frames: '1:'", "regularization_rate: 2, mask: mask.tif"):
        run(f'retrieve frames.tif {BEAM} --set "retrieval={{{keys}}}" -o t.tif --overwrite')
        expect(f"keys {keys}", contents("t.tif"))


STEPS = """
    gaussian:1.5  gaussian:sigma-x=2,sigma-y=0.5,size=5x3,border=reflect  gaussian:sigma_x=1,border=wrap
    variable-blur:image.tif  variable-blur:map=image.tif,shape=disk,scale=3,border=symmetric  box
    box:radius=2  convolve:binomial  convolve:diagonal-edge  convolve:laplacian4  convolve:laplacian8
    convolve:sharpen  convolve:sobel  convolve:sobel-x  convolve:sobel-y  convolve:blur
    convolve:edge,border=zero  convolve:kernel=kernel.txt,flip=false,border=constant,value=2  median
    median:size=5x3,border=periodic  median:radius=2,value=1  unsharp:sigma=1
    unsharp:sigma-x=2,sigma-y=1,amount=0.5,size=5,border=zeros  butterworth:0.1
    butterworth:cutoff=0.2,order=3,pass=high,border=reflect  butterworth:0.2,pass=low,border=edge  adaptive
    adaptive:threshold=30,max-radius=2,output=image  adaptive:threshold=9.7,output=radius  flip  flip:axis=y
    flip:both  flip:horizontal  flip:vertical  max-pool:2  max_pool:size=3x2,stride=2x1  bin:2
    bin:factor=3x2,mode=sum  decimate:2  decimate:factor=2,sigma=1.5,mode=sum,border=reflect
    decimate:3x2,sigma-x=1,sigma-y=2,mode=mean  rescale:1.5  rescale:size=9x7  rescale:width=30,height=9
    stretch  stretch:low=0.6,high=0.9,top=10  pad:2  pad:size=30x20,x=1,y=2,border=constant,value=2
    pad:width=27,height=19  crop:9x7  crop:size=5,x=3,y=2  crop:width=7,height=6
"""


def test_steps():
    run(
        "filter image.tif "
        + " ".join(f"--branch {i}.tif --step {step}" for i, step in enumerate(STEPS.split()))
    )
    for i, step in enumerate(STEPS.split()):
        expect(f"step {step}", pages(f"{i}.tif"))


def test_flags_of_filter():
    branches = "--branch gray.tif --step gray --branch grey.tif --step grey --preview all.png"
    found = summary(f"filter colour.png --output one.png --step channel:index=1 --step flip {branches}")
    expect("filter colour", [found, *map(contents, ("one.png", "gray.tif", "grey.tif"))])
    assert Path("all.png").exists()
    found = summary("filter counts.tif -o out/ --format png --step bin:2,mode=sum --dtype uint16")
    expect("filter to a folder", [found, contents("out")])
    found = summary("filter counts.tif -o out.h5 --format dxchange --step flip --dtype int8")
    expect("filter to HDF5", [found, contents("out.h5")])
    run("filter image.tif -o smooth.tif --step adaptive:threshold=9.7,radius-map=radii.tif")
    expect("radius map", pages("radii.tif"))
    run(f"retrieve frames.tif {BEAM} --material Al -o t.tif")
    run("filter t.tif -o binned.tif --step bin:2")
    expect("filter a thickness", [contents("binned.tif"), summary("info binned.tif")])


def test_live_frames():
    raw = run(
        "filter - --raw 24x16:uint16 -o - --step flip --dtype uint16 --stop-after 2", given=COUNTS.tobytes()
    )
    assert raw == COUNTS[:2, :, ::-1].tobytes()
    raw = run(f"retrieve - --raw 24x16x1:float32 -o - {BEAM} --material Al", given=FRAMES.tobytes())
    expect("retrieve a pipe", np.frombuffer(raw, np.float32))
    Path("scan").mkdir()
    Path("image.tif").rename("scan/a.tif")
    found = summary(
        f"retrieve --watch scan -o live/ {BEAM} --material Al --settle 1ms --stop-after 1 --preview p.png"
    )
    expect("retrieve a watch", [found, contents("live")])
    expect(
        "filter a watch", summary("filter --watch scan -o flipped/ --step flip --settle 1ms --stop-after 1")
    )
    assert summary("filter --watch scan -o flipped/ --step flip --resume --idle-timeout 0.2s")["frames"] == 0
    assert Path("p.png").exists()


def test_validate():
    sweep = {
        "retrieval.delta_beta": {"from": 10, "to": 40, "steps": 3, "spacing": "log"},
        "retrieval": {"padding": ["reflect"]},
    }
    own = {"validation": {"sweep": sweep, "seeds": 2, "truth": ["Cu"]}, "retrieval": {"material": "Cu"}}
    Path("own.yaml").write_text(yaml.safe_dump(EXPERIMENTS["plain"] | own, sort_keys=False))
    line = "validate own.yaml --set sample.0.material=Cu"
    found = summary(f"{line} -o out --sweep detector.distance=1cm:2cm:2 --max-rmse 1mm")
    expect("validate", [found, contents("out")], 5e-3, 0.01)
    assert not summary(f"{line} -o failed --sweep detector.distance=1cm,2cm --max-rmse 1nm", 1)["passed"]
    for shard in (1, 0):
        run(f"{line} --output noisy --set detector.photons=1e4 --seeds 3 --shard {shard}/2")
    table = contents("noisy/results.csv")
    expect("validate with noise", [table[column] for column in ("seeds", "rmse_um", "dose_gy")], 0.01)


def test_tune():
    large = "--set detector.width=128 --set detector.height=128"
    run(f"simulate plain.yaml -o bead {large} --set sample.0.radius=30.2um --set simulation.supersampling=4")
    expect(
        "tune",
        [summary("tune bead -o out --estimate delta-beta --series 50:200:3:log"), contents("out")],
        0.02,
        0.1,
    )
    pack = "{shape: sphere_pack, material: Al, count: 150, radius: 0.9um, container: {size: 120um}}"
    far = "--set detector.distance=40cm --set simulation.padding=none --set simulation.tile=auto"
    run(f"simulate plain.yaml -o hologram {large} {far} --set 'sample=[{pack}]'")
    found = summary("tune hologram --output rings --estimate distance")
    expect("tune the distance", [found, contents("rings/best.yaml")], 0.01)
    expect("tune in vain", summary(f"tune darks.tif --flats flats.tif {BEAM} --series 10,20"))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "encoding",
    ["utf-8", "marked utf-8", "utf-16-le", "marked utf-16-le", "utf-16-be", "marked utf-16-be", "latin-1"],
)
def test_text_in_any_encoding(encoding, ending):
    """Each file has characters beyond ASCII; in all but the mesh they bear on the result."""
    texts = {
        "own.yaml": "source: {spectrum: é.txt}\nmaterials: {métal: Al}\n"
        "sample: [{shape: mesh, file: own.obj, unit: µm, material: métal, rotation: {axis: z, angle: 20°}}]\n"
        "detector: {distance: 1\xa0cm, pixel_size: 1 µm, width: 24, height: 16}\n"
        "simulation: {supersampling: 2, padding: 16 px, spectrum_tolerance: 0}\n",
        "é.txt": "Énergie (keV);photons\n12;1\xa0000,5\n15;3\xa0000\n20;2\xa0000\n",
        "own.obj": TEXTS["corner.obj"] + "# in µm\n",
        "own.txt": "1\xa02 1/2\n0 -1 3 # ½\n1 0 0\n",
    }
    mark = "\ufeff" if encoding.startswith("marked") else ""
    for name, text in texts.items():
        Path(name).write_bytes((mark + text.replace("\n", ending)).encode(encoding.removeprefix("marked ")))
    run("simulate own.yaml -o out")
    run("filter image.tif -o t.tif --step convolve:own.txt")
    expect("encodings", [contents("out/projections"), contents("out/truth"), pages("t.tif")], 2e-4)


def test_exit_statuses():
    for line in (
        *(
            "retreive",
            "info --no-such-flag",
            "info absent.tif",
            "simulate plain.yaml",
            "material PMMA --energy 15",
        ),
        *("check plain.yaml --set detector.widht=3", "check plain.yaml --set format_version=999"),
        *("filter image.tif -o t.tif --step blurr", "filter image.tif -o image.tif --step flip --overwrite"),
        *(
            f"retrieve image.tif -o t.tif {BEAM}",
            f"retrieve image.tif -o t.tif {BEAM} --material Al --iterations 3",
        ),
    ):
        run(line, 2)
    assert not list(Path().glob("t.tif*"))
    # A file may keep the settings of another method, though a flag or --set may not.
    Path("own.yaml").write_text("retrieval: {iterations: 3}")
    run(f"retrieve image.tif -o t.png {BEAM} --material Al --config own.yaml --set retrieval.iterations=3", 2)
    run(f"retrieve image.tif -o t.png {BEAM} --material Al --config own.yaml")
    assert (
        subprocess.run(
            [PROGRAM, "simulate", "plain.yaml", "-o", "out", "--device", "cuda:63"], capture_output=True
        ).returncode
        == 1
    )
