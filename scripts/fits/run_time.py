"""Compares the time that `check` foresees with the clock, for the costs in physics/simulation/run_time.cpp.

Its argument is the device, cpu by default. The experiments are the examples, with larger frames on a GPU.
"""

import sys
import time
import warnings
from pathlib import Path
from typing import Any

import phaseline

CONFIGS = Path(__file__).resolve().parents[2] / "configs"


def compare(config: Path, device: str) -> None:
    larger: dict[str, Any] = {"detector.width": 2048, "detector.height": 1024} if device == "cuda" else {}
    foreseen = phaseline.check(config, set=larger)[f"estimated_seconds_{'cpu' if device == 'cpu' else 'gpu'}"]
    start = time.perf_counter()
    phaseline.simulate(config, set=larger, device=device)
    taken = time.perf_counter() - start
    print(f"{config.stem:20} foreseen {foreseen:8.3f} s, taken {taken:8.3f} s, ratio {taken / foreseen:.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", phaseline.PhaselineWarning)
    chosen = sys.argv[1] if len(sys.argv) > 1 else "cpu"
    phaseline.simulate(CONFIGS / "sphere.yaml", device=chosen)  # Wakes the device.
    for example in sorted(CONFIGS.glob("*.yaml")):
        compare(example, chosen)
