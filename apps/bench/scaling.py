"""R1 through the Python module, whole commands, and a scan shared among MPI ranks."""

import json
import os
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import peers
import phaseline


def python_r1(frames: int) -> float:
    """Microseconds a frame, on CuPy arrays, with so many frames to a call."""
    import cupy

    warnings.simplefilter("ignore", phaseline.PhaselineWarning)  # R1 is just outside the near field.

    random = np.random.default_rng(1)
    flat, dark = 40000 + 500 * random.random((2048, 2048)), 100 + random.random((2048, 2048))
    counts = cupy.random.default_rng(1).integers(20000, 40000, (64, 2048, 2048), cupy.int32)
    counts = counts.astype(cupy.uint16)
    paganin = phaseline.Retriever(
        energy="20 keV", distance="0.5 m", pixel_size="1 um", delta_beta=250, flats=flat, darks=dark
    )

    def run() -> None:
        for first in range(0, len(counts), frames):
            paganin(counts[first : first + frames])
        cupy.cuda.Device().synchronize()

    return peers.median_us(run, len(counts), 15)


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=os.environ.get("PHASELINE_BENCH_DIR", "/dev/shm"))


def seconds_for(command: list[str], folder: str) -> float:
    """The median of three runs, each with its start."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, check=True, cwd=folder, capture_output=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def time_commands(program: Path, device: str) -> None:
    configs = Path(__file__).resolve().parents[2] / "configs"
    large = "--set detector.width=2048 --set detector.height=2048 --set detector.photons=10000"
    lines = {
        "simulate, a frame of 2048²": f"simulate {configs}/sphere.yaml -o frame {large}",
        "retrieve, that frame": "retrieve frame -o thickness.tif",
        "tune, that frame": "tune frame -o tuning",
        "validate, the search of the worked example": f"validate {configs}/tissue_in_tube.yaml -o plan",
    }
    print("\n| command | s, with start-up |\n| --- | ---: |")
    with scratch_folder() as folder:
        for name, line in lines.items():
            command = [str(program.resolve()), *line.split(), "--overwrite", "--device", device]
            print(f"| {name} | {seconds_for(command, folder):.2f} |", flush=True)


def compare_ranks(program: Path, device: str, counts: list[int]) -> None:
    """One thread for each rank, so that a rank stands for a machine of its own."""
    pack = {"shape": "sphere_pack", "count": 60, "radius": "12 um", "container": {"radius": "110 um"}}
    experiment = {
        "source": {"energy": "15 keV"},
        "sample": [{**pack, "material": "PMMA"}],
        "detector": {"distance": "5 cm", "pixel_size": "1 um", "width": 256, "height": 256, "photons": 10000},
        "scan": {"projections": 360},
        "simulation": {"supersampling": 4},
    }
    launcher = ["mpirun", "--bind-to", "none", "--oversubscribe"]
    if os.getuid() == 0:
        launcher.append("--allow-run-as-root")
    print("\n| ranks | s, with start-up | speed-up |\n| ---: | ---: | ---: |")
    with scratch_folder() as folder:
        Path(folder, "scan.yaml").write_text(json.dumps(experiment))
        job = [str(program.resolve()), "simulate", "scan.yaml", "-o", "out", "--overwrite", "--quiet"]
        job += ["--threads", "1", "--device", device]
        times = {
            ranks: seconds_for(job if ranks == 1 else [*launcher, "-n", str(ranks), *job], folder)
            for ranks in counts
        }
    for ranks, taken in times.items():
        print(f"| {ranks} | {taken:.2f} | {times[1] / taken:.2f} |")
