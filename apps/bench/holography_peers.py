"""Times whole retrievals of holograms beside HoToPy's, and prints rows of compare.py's table."""

import runpy
import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import phaseline
from peers import median_us

#: With the keywords of the fastest of HoToPy's tuned Tikhonov results that the reference lists for each case.
TUNED = {
    "beads": {"max_iter": 300, "rtol": 1e-4},
    "cone": {"max_iter": 300, "rtol": 1e-4},
    "single": {"max_iter": 100, "rtol": 1e-3},
}


def print_row(workload: str, ours: float, against: str, theirs: float) -> None:
    print(f"| {workload}: {ours:.0f} µs | {against} | {theirs:.1f} | {theirs / ours:.2f} |", flush=True)


def compare_h1(script: Path, iteration_us: float) -> None:
    """The script of the GPU's peers makes the holograms, and times HoToPy on them."""
    import torch

    workloads = runpy.run_path(str(script))
    sys.meta_path.append(workloads["Absent"]())
    holograms, truth = workloads["holograms"]()
    given = {"fresnel_number": workloads["FRESNEL_NUMBERS"], "delta_beta": 200, "quantity": "phase"}

    def measure(frames: int, **keywords: Any) -> tuple[float, float]:
        stacks = [hologram.expand(frames, -1, -1).contiguous() for hologram in holograms]
        retriever = phaseline.Retriever(**given, **keywords)
        out = retriever(stacks)

        def work() -> None:
            retriever(stacks, out=out)
            torch.cuda.synchronize()

        return median_us(work, frames, 7), float(np.std(out[-1].cpu().numpy() - truth))

    ms, check = workloads["hotopy"]("Tikhonov", 40)
    print_row("H1, an iteration on the pixels' grid", iteration_us, "HoToPy's Tikhonov", 1000 * ms)
    fit = partial(measure, 1, method="nonlinear", non_negative=True)
    for iterations in range(2, 41, 2):
        us, error = fit(iterations=iterations)
        if error <= float(check.split()[1]):
            break
    print_row(f"H1, {iterations} iterations to {error:.3f} rad", us, f"40 of them, {check}", 40000 * ms)
    us, error = fit()
    print_row(f"H1, to convergence at {error:.4f} rad", us, "the same", 40000 * ms)

    ms, check = workloads["hotopy"]("CTF", 0)
    # So many frames include one check of the result.
    plain, error = measure(64, method="ctf", align=False)
    print_row(f"H1, ctf unaligned, {error:.3f} rad", plain, f"HoToPy's CTF, {check}", 1000 * ms)
    print_row("the same, a frame a call", measure(1, method="ctf", align=False)[0], "the same", 1000 * ms)
    print_row("H1, ctf aligned", measure(64, method="ctf")[0], "unaligned", plain)


def tikhonov(case: dict[str, Any], frames: Any, support: Any, stop: dict[str, float]) -> Callable[[], object]:
    """A cone's holograms are taken as they are: the time to rescale and align them is not counted."""
    from hotopy import holo

    padded = np.pad(frames, ((0, 0), (64, 64), (64, 64)), constant_values=1)
    inside = {} if support is None else {"support": np.pad(support > 0, 64)}
    numbers = case.get("fresnel_numbers_on_first_grid", case["fresnel_numbers"])
    solver = holo.Tikhonov(padded.shape[1:], numbers, betadelta=1 / case["delta_beta"], alpha=(0, 0.03))
    return lambda: solver(padded, constraints=holo.Constraints(phase_max=0, **inside), **stop)


def compare_cases(folder: Path) -> None:
    """The cases of the shared reference, on one core."""
    import tifffile
    import torch
    import yaml

    torch.set_num_threads(1)
    for name, case in yaml.safe_load((folder / "cases.yaml").read_text())["cases"].items():
        frames = np.stack([tifffile.imread(folder / file) for file in case["holograms"]])
        support = folder / case["support"] if "support" in case else None
        ours = partial(
            phaseline.retrieve,
            list(frames),
            method="nonlinear",
            non_negative=True,
            support=support,
            energy=f"{case['energy_keV']} keV",
            pixel_size=f"{case['pixel_um']} um",
            distance=[f"{mm} mm" for mm in case["distances_mm"]],
            source_distance=[f"{mm} mm" for mm in case.get("source_distances_mm", [])] or None,
            psf_fwhm=f"{case['blur_fwhm_px']} px",
            delta_beta=case["delta_beta"],
            device="cpu",
            threads=1,
        )
        theirs = tikhonov(case, frames, tifffile.imread(support) if support else None, TUNED[name])
        print_row(
            f"{name}, one core", median_us(ours, 1, 3), "HoToPy's tuned Tikhonov", median_us(theirs, 1, 1)
        )


def compare(device: str, shared: Path, iteration_us: float) -> None:
    warnings.simplefilter("ignore")
    try:
        if device == "cuda":
            compare_h1(shared / "bench/gpu_peers.py", iteration_us)
        else:
            compare_cases(shared / "reference/holography")
    except (ImportError, FileNotFoundError) as error:
        print(f"| holography | HoToPy | skipped: {error} | |")
