"""Measures the ripple gain of physics/simulation/beam.cpp.

A reduced spectrum states its error, which is in proportion to that gain where a ripple is the worst probe.
The gain that a case needs is the one at which the stated error would equal the largest error of a pixel.
"""

import itertools
import math

import numpy as np
import phaseline
from spheres import sphere

RIPPLE_GAIN = 4
LINES = [{"energy": f"{kev} keV", "photons": math.exp(-(((kev - 16) / 4) ** 2))} for kev in range(10, 26)]
ROW_OF_BALLS = [
    {"shape": "sphere", "radius": "4 um", "material": "PMMA", "position": {"x": f"{x} um"}}
    for x in range(-18, 19, 9)
]
SAMPLES = {
    "sphere": [{"shape": "sphere", "radius": "20 um", "material": "PMMA"}],
    "dense sphere": [{"shape": "sphere", "radius": "20 um", "material": "Al"}],
    "row of balls": ROW_OF_BALLS,
}


def needed_gain(sample: str, fresnel_number: float) -> float:
    experiment = sphere(20, fresnel_number) | {"source": {"spectrum": LINES}, "sample": SAMPLES[sample]}
    del experiment["materials"]
    exact, reduced = (
        phaseline.simulate(
            experiment, set={"simulation.supersampling": 4, "simulation.spectrum_tolerance": tolerance}
        )
        for tolerance in (0, 1e-3)
    )
    error = np.abs(reduced.projections - exact.projections).max()
    return float(RIPPLE_GAIN * error / reduced.summary["spectrum_error"])


if __name__ == "__main__":
    for sample, fresnel_number in itertools.product(SAMPLES, [0.1, 0.3, 1]):
        gain = needed_gain(sample, fresnel_number)
        print(f"{sample}, Fresnel number {fresnel_number}: {gain:.1f} (code {RIPPLE_GAIN})")
