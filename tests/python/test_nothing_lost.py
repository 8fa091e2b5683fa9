"""Only what phaseline wrote is ever replaced, and what it has finished is kept."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import phaseline
import pytest
import tifffile
from PIL import Image
from support import (
    BEAM,
    experiment,
    finish,
    noise,
    refused,
    start,
    succeed,
    wait_for,
    write_experiment,
    write_tiff,
)

SIMULATE = "simulate e.json -o out/ --set scan.projections=3 --set scan.flats=2 --set detector.photons=100"


@pytest.fixture(autouse=True)
def _inputs(_in_an_empty_folder):
    write_experiment("e.json", experiment(width=24, height=6))
    tifffile.imwrite("scan.tif", noise(5, 12, 16), photometric="minisblack")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def plant(name):
    """A user's own file, which is sound in the format that its name promises."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".tif"):
        write_tiff(name, noise(4, 4))
    elif name.endswith(".png"):
        Image.new("L", (4, 4)).save(name)
    elif name.endswith(".nx"):
        with h5py.File(name, "w") as file:
            file["data"] = noise(4, 4)
    else:
        Path(name).write_text("mine")


IN_THE_WAY = [
    *[
        (SIMULATE, f"out/{name}")
        for name in (
            "flats/flat_00000.tif",
            "darks/notes.txt",
            "slices/a.tif",
            "distance_30/a.tif",
            "experiment.yaml",
            "scan.nx",
        )
    ],
    ("filter scan.tif -o out/ --step flip", "out/scan_00001.tif"),
    ("filter scan.tif -o out/ --step flip", "out/scan_00009.tif"),
    ("filter scan.tif -o out/ --step flip --preview fig.png", "fig.png"),
    (f"retrieve scan.tif {BEAM} -o out/", "out/phase_00000.tif"),
    (f"retrieve scan.tif {BEAM} -o out/", "out/preview.png"),
    (f"retrieve scan.tif {BEAM} -o out.nx", "out.nx"),
    (f"retrieve scan.tif {BEAM} -o out.nx", "out.nx.png"),
    (f"retrieve scan.tif {BEAM} -o out/", "out.partial/done"),
    (f"retrieve scan.tif {BEAM} -o out/ --resume", "out.partial/job.txt"),
    ("validate e.json -o out/", "out/results.csv"),
    ("validate e.json -o out/", "out/report.html"),
    ("filter --watch . -o out/ --step flip --stop-after 1", "out/preview.png"),
    ("filter --watch . -o out/ --step flip --stop-after 1 --resume --preview x/fig.png", "x/fig.png"),
]


@pytest.mark.parametrize(("line", "name"), IN_THE_WAY)
def test_a_users_file_is_an_error_even_with_overwrite(line, name):
    plant(name)
    before = contents()
    assert (name if "partial" not in name else "out.partial") in refused(f"{line} --overwrite")
    assert contents() == before


def test_a_refusal_lists_what_would_go_and_overwrite_takes_only_that():
    succeed(f"{SIMULATE} --save slices")
    plant("out/notes.txt")
    message = refused(SIMULATE)
    assert "experiment.yaml, flats/, preview.png, projections/, slices/, truth/" in message
    assert "notes" not in message
    succeed(f"{SIMULATE} --overwrite --format nxtomo")
    assert sorted(os.listdir("out")) == ["experiment.yaml", "notes.txt", "preview.png", "scan.nx", "truth"]
    plant("out/truth/PMMA/mask.tif")
    assert "out/truth/PMMA/mask.tif" in refused(f"{SIMULATE} --overwrite")


def test_two_outputs_of_one_run_cannot_share_a_file():
    assert "another output" in refused("filter scan.tif -o n/ --step flip --preview n/preview.png")
    assert "another output" in refused("filter scan.tif -o n.tif --step flip --preview n.tif.png")


def test_a_watch_replaces_neither_a_users_frame_nor_what_it_reads_through_a_link():
    succeed("filter scan.tif -o out/ --step flip")
    plant("out/b.tif")
    plant("in/b.tif")
    plant("in/c.tif")
    Path("in/scan_00000.tif").symlink_to("../out/scan_00000.tif")
    before = contents()
    _, err = finish(start("filter --watch in -o out/ --step flip --overwrite --stop-after 3"))
    assert "b is left out" in err
    assert "scan_00000 is left out" in err
    after = contents()
    assert all(after[path] == before[path] for path in before if path.name != "preview.png")
    assert Path("out/c.tif").exists()


@pytest.mark.parametrize(
    ("line", "lost", "made"),
    [
        (f"retrieve scan.tif {BEAM} -o out/", "out/thickness_00003.tif", 1),
        (f"retrieve scan.tif {BEAM} -o out.nx", "out.nx", 5),
        ("filter scan.tif -o out/ --step flip", "out/scan_00000.tif", 1),
        (SIMULATE, "out/flats/flat_00001.tif", 6),
        (f"{SIMULATE} --format nxtomo", "out/truth/PMMA/thickness_00002.tif", 6),
    ],
)
@pytest.mark.parametrize("is_cut_short", [False, True])
def test_resume_makes_what_a_finished_output_has_lost(line, lost, made, is_cut_short):
    succeed(line)
    names, values = sorted(contents()), phaseline.read(lost)
    if is_cut_short:
        os.truncate(lost, 0)
    else:
        Path(lost).unlink()
    assert succeed(f"{line} --resume")["frames_made"] == made
    assert sorted(contents()) == names
    assert (phaseline.read(lost) == values).all()


def test_finished_frames_survive_an_input_that_vanishes():
    for index in range(300):
        write_tiff(f"in/p_{index:03}.tif", noise(12, 16, seed=index))
    line = f"retrieve in/ {BEAM} --padded-size 2048x2048 --threads 1 --batch 1 -o out/"
    process = start(line)
    wait_for(lambda: Path("out.partial/job.txt").exists())
    shutil.move("in/p_299.tif", "aside")
    _, err = finish(process, 2)
    assert "p_299.tif" in err
    assert "--resume" in err
    shutil.move("aside", "in/p_299.tif")
    Path("out.partial/data/thickness_00007.tif").unlink()
    assert succeed(f"{line} --resume")["frames_made"] == 2
    assert len(phaseline.read("out")) == 300


def test_an_interactive_shell_of_srun_does_all_the_work(monkeypatch):
    for name, value in {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "4", "SLURM_PTY_PORT": "4567"}.items():
        monkeypatch.setenv(name, value)
    assert succeed(f"retrieve scan.tif {BEAM} -o out.tif")["frames_made"] == 5


def test_a_constant_padding_in_any_letter_case():
    results = [
        phaseline.retrieve(
            "scan.tif", energy="15keV", distance="5cm", pixel_size="1um", material="PMMA", padding=word
        )
        for word in ("constant=0.5", "Constant=0.5", "edge")
    ]
    assert (results[0] == results[1]).all()
    assert (results[0] != results[2]).any()


@pytest.mark.parametrize(
    "line",
    [
        "simulate e.json -o out/ --set 'source.flux=1e300 photons/s/mm2' --set detector.exposure=1s",
        "simulate e.json -o out/ --set 'sample.0.radius=1e30 m'",
        "retrieve scan.tif --energy 15keV --distance 5cm --pixel-size 1um --delta 1e-50 --beta 1e-50 -o out/",
    ],
)
def test_an_image_that_is_not_finite_is_an_error(line):
    assert "finite" in refused(line)


def test_a_comparison_leaves_out_nan_and_refuses_other_units():
    write_tiff("a.tif", np.float32([[1, 2, np.nan]]))
    write_tiff("b.tif", np.float32([[4, 6, 0]]))
    with pytest.warns(UserWarning, match="leaves out 1 pixel"):
        assert phaseline.info("a.tif", compare="b.tif")["rms_error"] == pytest.approx(12.5**0.5)
    succeed(f"retrieve scan.tif {BEAM} -o t.tif")
    succeed(f"retrieve scan.tif {BEAM} -o p.tif --quantity phase")
    with pytest.raises(phaseline.InputError, match="phase in rad with thickness in um"):
        phaseline.info("p.tif", compare="t.tif")
