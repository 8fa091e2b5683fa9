"""How often `tune` answers on the scenes of radiographs.py, how far it misses, and how often it says so.

The constants of physics/analysis/edge_kinds.cpp were fitted to seeds from 1000 to 1449, and none to the
default ones, 2000 to 2199. Two arguments name others.
"""

import sys
import warnings
from dataclasses import dataclass
from multiprocessing import Pool

import numpy as np
import phaseline
from radiographs import radiograph


@dataclass(frozen=True)
class Answer:
    decay_px: float
    #: As a share of the truth; None if it declines.
    miss: float | None
    holds_truth: bool = False
    half_width: float = 0
    kinds: int = 0


def answer_for(seed: int, tells_blur: bool = False, device: str = "cpu") -> Answer:
    scene = radiograph(seed)
    blur = f"{scene.blur_px}px" if tells_blur else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", phaseline.PhaselineWarning)
        found = phaseline.tune(
            scene.transmission,
            energy=scene.beam["energy"],
            distance=scene.beam["distance"],
            pixel_size=scene.beam["pixel_size"],
            psf_fwhm=blur,
            device=device,
            threads=1,
        )
    if found["delta_beta"] is None:
        return Answer(scene.decay_px, None)
    low, high = found["delta_beta_interval"]
    return Answer(
        scene.decay_px,
        miss=abs(found["delta_beta"] / scene.delta_beta - 1),
        holds_truth=low <= scene.delta_beta <= high,
        half_width=np.sqrt(high / low) - 1,
        kinds=len(found["edge_kinds"]),
    )


def report(title: str, answers: list[Answer]) -> None:
    given = [answer for answer in answers if answer.miss is not None]
    misses = [answer.miss or 0 for answer in given]
    print(
        f"{title}: answers {len(given)} of {len(answers)}, misses by {np.median(misses):.1%} (median) and "
        f"{max(misses):.0%} (worst); the interval is ±{np.median([one.half_width for one in given]):.1%} and "
        f"holds the truth in {np.mean([one.holds_truth for one in given]):.1%}; "
        f"{sum(one.kinds > 1 for one in given)} list a second kind"
    )


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:3])) if len(sys.argv) > 2 else range(2000, 2200)
    for tells in (False, True):
        with Pool() as pool:
            everything = pool.starmap(answer_for, [(seed, tells) for seed in seeds])
        report("blur given" if tells else "blur unknown", everything)
        report("  filters under 3 px", [answer for answer in everything if answer.decay_px < 3])
