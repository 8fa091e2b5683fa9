"""Runs phaseline-bench beside the baselines and the peers, and prints times, ratios and floors."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import filter_peers
import holography_peers
import peers
import scaling

FRAMES = {"R1": (2048, 2048), "R2": (2160, 2560)}
# The least that an H100 or H200 could take, in microseconds: moving input and output once, or the arithmetic.
FLOORS = {"R1": 9, "R2": 12, "S1": 60, "S2": 260}
TOMOGRAPHY = ["V1", "V2", "V2-files", "cone"]
SIMULATION = ["S4", "S5", "T1-stages", "scintillator", "growth"]
Times = dict[str, float]


def run_phaseline(bench: Path, device: str, workloads: list[str]) -> Times:
    print("| phaseline | µs | check |\n| --- | ---: | --- |")
    rows = []
    for workload in workloads:
        output = subprocess.run(
            [bench, device, workload], check=True, stdout=subprocess.PIPE, text=True
        ).stdout
        for row in map(json.loads, output.splitlines()):
            rows.append(row)
            if not row["name"].startswith("stage "):
                print(f"| {row['name']} | {row['us']:.1f} | {row['note']} |", flush=True)
    print("\n| workload | against | its µs | ratio |\n| --- | --- | ---: | ---: |")
    return {row["name"]: row["us"] for row in rows}


def print_ratio(ours: Times, workload: str, against: str, theirs: float) -> None:
    print(f"| {workload} | {against} | {theirs:.1f} | {theirs / ours[workload]:.2f} |", flush=True)


def print_peer(ours: Times, workload: str, name: str, measure: Callable[[], float]) -> None:
    try:
        print_ratio(ours, workload, name, measure())
    except Exception as error:  # A peer can fail in any way, and the other rows still count.
        print(f"| {workload} | {name} | skipped: {type(error).__name__}: {str(error)[:80]} | |")


def print_files(ours: Times) -> None:
    copy = ours["parallel copy"]
    for workload in ("R1 file to file", "R1 file to file with start-up", "I2 .nx", "I2 .tif"):
        print_ratio(ours, workload, "parallel copy", copy)
    for packing in ("plain", "gzip", "bitshuffle-LZ4"):
        decoder = ours.get(f"{packing} decoder alone", 0)
        for workload in (f"I1 {packing}", f"I1 {packing}, virtual"):
            print_ratio(
                ours, workload, "decoder alone" if decoder > copy else "parallel copy", max(copy, decoder)
            )
    for workload in ("R1 file to file", "I1 plain", "I1 gzip", "I1 bitshuffle-LZ4"):
        print_ratio(ours, f"16 rows of {workload}", "whole frames", ours[workload])


def print_slices(ours: Times, script: Path | None) -> None:
    """With a `script`, that times the GPU's peers."""
    if script is None:
        print_peer(ours, "V1", "algotom, direct Fourier", peers.algotom_fourier)
    elif script.exists():
        lines = subprocess.run([sys.executable, script, "V1"], stdout=subprocess.PIPE, text=True).stdout
        for name, ms in re.findall(r"^V1 (.*?) +([\d.]+) ms", lines, re.M):
            print_ratio(ours, "V1", name, 1000 * float(ms))
        for name, error in re.findall(r"^V1 (.*?) +failed: (.*)", lines, re.M):
            print(f"| V1 | {name} | skipped: {error[:80]} | |")
    else:
        print(f"skipped: the peers of V1, since there is no {script}", file=sys.stderr)
    print_ratio(ours, "V2 host to host", "a download of the slices", ours["V2 download"])
    print_ratio(ours, "V2 file to file", "parallel copy", ours["V2 parallel copy"])
    print_ratio(ours, "4 slices of V2", "their rows, retrieved", ours["their rows, retrieved"])


def print_baselines(ours: Times) -> None:
    import cufft_baseline

    for workload, us in cufft_baseline.times_us().items():
        print_ratio(ours, workload, "cuFFT baseline", us)
        print_ratio(ours, workload, "floor", FLOORS[workload])
    # On the untiled grid of each supersampling.
    for supersampling, grid in ((4, 8400), (6, 12800)):
        for energies, words in ((1, "1 energy"), (8, "8 energies")):
            name = f"S3 at supersampling {supersampling}, {words}"
            print_ratio(ours, name, f"cuFFT baseline on {grid}²", cufft_baseline.formation_us(grid, energies))


def print_simulation(ours: Times, s1: str) -> None:
    print_ratio(ours, "S4", s1, ours[s1])
    ours["T1 but propagation"] = ours["T1 whole"] - ours["T1 propagate"]
    ours["T1's other stages, each waited for"] = (
        ours["T1 project"] + ours["T1 ground truth"] + ours["T1 detect"]
    )
    for name in ("T1 but propagation", "T1's other stages, each waited for"):
        print_ratio(ours, name, "T1 propagate", ours["T1 propagate"])
    for name in ("scintillator, 1 line", "scintillator, 2 lines"):
        print_ratio(ours, f"{name}, noise", "its propagation", ours[f"{name}, propagation"])


def print_stages(ours: Times) -> None:
    stages = ("upload", "Gaussian", "adaptive", "download")
    print(f"\n| side | {' | '.join(stages)} |\n|{' ---: |' * (len(stages) + 1)}")
    for side in (2**power for power in range(5, 14)):
        print(f"| {side} |", *(f"{ours[f'stage {stage} {side}']:.0f} |" for stage in stages))


def compare_gpu(bench: Path, shared: Path) -> None:
    workloads = ["copy", *FLOORS, "host", "files", "T1", "S3", *SIMULATION, "mesh", "F1", "stages", "sweep"]
    ours = run_phaseline(bench, "cuda", [*workloads, *TOMOGRAPHY, "H1", "K1", "gratings"])
    print_baselines(ours)
    for workload, shape in FRAMES.items():
        print_peer(ours, workload, "nabu, cuFFT", partial(peers.nabu_gpu, shape, "cupy"))
        print_peer(ours, workload, "nabu, VkFFT", partial(peers.nabu_gpu, shape, "vkfft"))
        print_peer(ours, workload, "httomolibgpu", partial(peers.httomolibgpu, shape, None))
        print_peer(ours, workload, "httomolibgpu, 256 px padding", partial(peers.httomolibgpu, shape, 256))
    print_ratio(ours, "R1 host to host", "pinned download", ours["pinned download"])
    print_files(ours)
    print_slices(ours, shared / "bench/gpu_peers.py")
    holography_peers.compare("cuda", shared, ours["H1 iteration"])
    print_simulation(ours, "S1")
    print_ratio(ours, "F1 Gaussian", "a copy of the frame", ours["copy of 1 GiB"] / 4)
    for name, fused in (("CuPy, array operations", False), ("CuPy, fused kernels", True)):
        print_peer(ours, "F1 adaptive", name, partial(filter_peers.cupy_adaptive, fused))
    for frames in (64, 8, 1):
        name = f"itself from Python, {frames} frames a call"
        print_peer(ours, "R1", name, partial(scaling.python_r1, frames))
    print_stages(ours)
    scaling.time_commands(bench.with_name("phaseline"), "cuda")


def compare_cpu(bench: Path, shared: Path) -> None:
    ours = run_phaseline(
        bench, "cpu", ["copy", "R1", "R2", "S1-2048", "files", *SIMULATION, *TOMOGRAPHY, "K1", "gratings"]
    )
    nabu = {workload: peers.nabu_cpu(shape) for workload, shape in FRAMES.items()}
    for workload, theirs in nabu.items():
        print_ratio(ours, workload, "nabu", theirs)
    print_ratio(ours, "R1 file to file with start-up", "nabu, computing alone", nabu["R1"])
    print_ratio(ours, "S1-2048", "SciPy", peers.scipy_formation(2048))
    print_simulation(ours, "S1-2048")
    print_files(ours)
    print_slices(ours, None)
    print_peer(ours, "K1", "algotom, UMPA", peers.algotom_umpa)
    holography_peers.compare("cpu", shared, 0)
    filter_peers.compare_steps()
    ranks = [count for count in (1, 2, 4, 8, 16) if count <= peers.THREADS]
    scaling.compare_ranks(bench.with_name("phaseline"), "cpu", ranks)


def main() -> None:
    root = Path(__file__).resolve().parents[2]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--bench", type=Path, default=root / "build/bin/phaseline-bench")
    parser.add_argument("--shared", type=Path, default=root.parent / "shared", help="the reference data")
    arguments = parser.parse_args()
    (compare_gpu if arguments.device == "cuda" else compare_cpu)(arguments.bench, arguments.shared)


if __name__ == "__main__":
    main()
