"""Fits the ringing correction of physics/analysis/delta_beta_estimate.cpp, and measures the margins of its
thresholds. The votes come from the report that `tune` writes."""

import itertools
import json
import re
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import phaseline
from numpy.typing import NDArray
from spheres import sphere

RINGING_RATIO = 30
RATIO_STEP = 1.15
BINS_PER_STEP = 10
SHARP_HALF_WIDTH = 0.9
LATE_SHARE = 0.5
FEWEST_VOTES = 100
WIDEST_PEAK = 4
LEAST_AGREEMENT = 0.2


@dataclass(frozen=True)
class Peak:
    is_decisive: bool
    #: The δ/β with the most votes, before any correction.
    ratio: float
    #: In steps of the series, from the top to where the votes have halved.
    far_half_width: float
    #: The ratio of its two ends.
    width: float
    votes: float
    agreement: float


def peak_of(experiment: dict[str, Any], seed: int = 1) -> Peak:
    images = phaseline.simulate(experiment, set={"simulation.seed": seed, "simulation.supersampling": 4})
    with tempfile.TemporaryDirectory() as scratch:
        phaseline.tune(images, Path(scratch, "tune"), series=[100, 1000])
        page = Path(scratch, "tune", "report.html").read_text(encoding="utf-8")
    plot = json.loads(re.findall(r'type="application/json">(.*?)</script>', page, re.S)[0])["plots"][0]
    ratios, votes = plot["x"], np.array(plot["lines"][0]["y"])
    top = low = high = int(votes.argmax())
    while low > 0 and votes[low] > votes[top] / 2:
        low -= 1
    while high + 1 < len(votes) and votes[high] > votes[top] / 2:
        high += 1
    agreeing = votes[low : high + 1].sum()
    return Peak(
        is_decisive=agreeing >= FEWEST_VOTES and ratios[high] <= WIDEST_PEAK * ratios[low],
        ratio=ratios[top],
        far_half_width=(high - top) / BINS_PER_STEP,
        width=ratios[high] / ratios[low],
        votes=agreeing,
        agreement=agreeing / max(votes.sum(), 1),
    )


def log_errors(peaks: Sequence[tuple[float, Peak]], ringing: float, late_share: float) -> NDArray[np.float64]:
    truths = np.array([truth for truth, _ in peaks])
    excess = np.array([max(peak.far_half_width - SHARP_HALF_WIDTH, 0) for _, peak in peaks])
    ratios = np.array([peak.ratio for _, peak in peaks]) * RATIO_STEP ** (late_share * excess)
    return np.asarray(np.log(ratios / np.hypot(1, ringing / ratios) / truths))


def rms(errors: NDArray[np.float64]) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def fit_ringing(delta: float) -> None:
    peaks = [
        (ratio, peak_of(sphere(radius, fresnel_number, delta_beta=ratio, delta=delta)))
        for ratio, radius, fresnel_number in itertools.product(
            [20, 30, 50, 100, 300], [30, 60], [0.03, 0.1, 0.3]
        )
    ]
    found = [(truth, peak) for truth, peak in peaks if peak.is_decisive]
    errors = {ringing: rms(log_errors(found, ringing, LATE_SHARE)) for ringing in range(61)}
    best = min(errors, key=errors.__getitem__)
    print(
        f"δ = {delta}: ringing ratio {best} (code {RINGING_RATIO}), from {len(found)} of {len(peaks)} spheres"
    )
    print(f"  RMS error {errors[best]:.1%}; code {errors[RINGING_RATIO]:.1%}; uncorrected {errors[0]:.1%}")


def measure_noisy() -> None:
    cases = itertools.product([300, 1000], [30, 60], [0.1, 0.3], [10**3, 10**4, 10**5, 10**6])
    peaks = [
        (ratio, peak_of(sphere(radius, fresnel_number, delta_beta=ratio, photons=photons), seed))
        for seed, (ratio, radius, fresnel_number, photons) in enumerate(cases)
    ]
    found = [(truth, peak) for truth, peak in peaks if peak.is_decisive]
    errors = {tenths / 10: rms(log_errors(found, RINGING_RATIO, tenths / 10)) for tenths in range(21)}
    best = min(errors, key=errors.__getitem__)
    print(f"late share {best} (code {LATE_SHARE}), from {len(found)} of {len(peaks)} noisy spheres")
    print(f"  RMS error {errors[best]:.1%}; code {errors[LATE_SHARE]:.1%}; unshifted {errors[0]:.1%}")
    print(f"  their fewest votes {min(peak.votes for _, peak in found):.0f} (code {FEWEST_VOTES})")
    print(f"  their widest peak {max(peak.width for _, peak in found):.2f} (code {WIDEST_PEAK})")
    print(f"  their least agreement {min(peak.agreement for _, peak in found):.2f} (code {LEAST_AGREEMENT})")
    empty = [peak_of(sphere(96, 0.3, delta=1e-12, photons=10**4), seed).votes for seed in range(4)]
    print(f"most votes from noise alone, in 256 x 256 pixels: {max(empty):.0f} (code {FEWEST_VOTES})")


if __name__ == "__main__":
    warnings.simplefilter("ignore", phaseline.PhaselineWarning)
    for delta in [2e-7, 1e-6, 3e-6]:
        fit_ringing(delta)
    measure_noisy()
