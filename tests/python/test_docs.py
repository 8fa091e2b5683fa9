"""Runs each page's blocks in order, in a folder with the files that the pages speak of."""

import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import phaseline
import pytest
from support import BUILD, DEVICE, MPI_ENVIRONMENT, ROOT, SPHERE, write_tiff

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (.*) -->\n)?```(\w*)\n((?s:.*?))```")
STAND_INS = {
    "sbatch": 'while [[ $1 == --* ]]; do shift; done; SLURM_CPUS_PER_TASK=1 exec bash "$@"',
    "srun": 'while [[ $1 == --* ]]; do shift; done; exec "$@"',
}


def furnish():
    random = np.random.default_rng(1)
    for name in ("configs", "scripts"):
        Path(name).symlink_to(ROOT / name)
    Path("build").symlink_to(BUILD)
    for folder, level in (("scan", 9000), ("flats", 10000), ("darks", 100)):
        for i in range(3):
            write_tiff(f"{folder}/{i}.tif", random.poisson(level, (40, 50)).astype(np.uint16))
    write_tiff("counts.tif", random.poisson(0.2, (60, 60)).astype(np.uint16))
    Path("sio2.txt").write_text("10000 4.6e-6 3.9e-8\n20000 1.1e-6 2.5e-9\n")
    for name, script in STAND_INS.items():
        Path(name).write_text(f"#!/bin/bash\n{script}\n")
        Path(name).chmod(0o755)


def run_shell(text):
    path = f"{Path.cwd()}:{BUILD / 'bin'}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", text],
        env={**os.environ, **MPI_ENVIRONMENT, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, text + done.stderr
    return done.stdout


def check_experiment(text):
    """A block may be only some sections; the sphere supplies the others."""
    own = set(re.findall(r"^\w+:", text, re.M))
    rest = [
        part
        for part in re.findall(r"^\w+:\n(?: .*\n)*", SPHERE.read_text(), re.M)
        if part.split()[0] not in own
    ]
    Path("block.yaml").write_text(text + "".join(rest))
    phaseline.check("block.yaml")


@pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```" in page.read_text()], ids=lambda page: page.name
)
def test_the_blocks_run(page):
    furnish()
    names, printed, skipped = {}, "", []
    for remark, language, text in BLOCK.findall(page.read_text()):
        lacking = (
            (remark == "needs a GPU" and DEVICE != "cuda")
            or (remark == "needs MPI" and not shutil.which("mpirun"))
            or remark == "takes long"
            or ("import torch" in text and not importlib.util.find_spec("torch"))
            or ("ffmpeg" in text and not shutil.which("ffmpeg"))
        )
        if remark.startswith("run by "):
            script = (ROOT / remark.removeprefix("run by ")).read_text()
            assert f"docs/{page.name}" in script or all(
                f"\n{line.split()[0]}\n" in script for line in text.splitlines()
            )
        elif lacking:
            skipped.append(remark or "needs ffmpeg or PyTorch")
        elif language == "text":
            assert text in printed
        else:
            printed = {"sh": run_shell, "yaml": check_experiment, "python": lambda code: exec(code, names)}[
                language
            ](text)
    if skipped:
        pytest.skip(f"{page.name} ran, but for a block that {skipped[0]}")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for link in re.findall(r'(?:\]\(|src=")([^)"]+)', BLOCK.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ], link
    assert page.name == "README.md" or f"({page.relative_to(ROOT)})" in PAGES[0].read_text()
