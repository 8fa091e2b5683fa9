"""Measures the defaults of the method `nonlinear`: its weight of total variation, and whether the fits that
it keeps are better than Paganin's result."""

import itertools
import warnings
from typing import Any

import numpy as np
import phaseline
from spheres import sphere

VARIATION_PER_VARIANCE = 2


def simulated(experiment: dict[str, Any]) -> phaseline.Simulation:
    return phaseline.simulate(experiment, set={"simulation.seed": 1, "simulation.supersampling": 6})


def relative_error(images: phaseline.Simulation, **settings: Any) -> float:
    """The RMS error of the thickness, over that of Paganin's."""
    truth = images.truth["ball"]
    refined = phaseline.retrieve(images, method="nonlinear", **settings)
    return float(np.linalg.norm(refined - truth) / np.linalg.norm(phaseline.retrieve(images) - truth))


def fit_variation() -> None:
    cases = [
        (photons, simulated(sphere(20, fresnel_number, photons=photons)))
        for photons, fresnel_number in itertools.product([10**4, 10**5], [0.05, 0.25])
    ]
    print(f"total variation, in variances of the noise (code {VARIATION_PER_VARIANCE}):")
    for weight in [0, 0.5, 2, 8, 32]:
        errors = [relative_error(images, tv_weight=weight / photons) for photons, images in cases]
        print(f"  {weight}: {np.mean(errors):.3f} of Paganin's error")


def measure_run_away() -> None:
    errors = [
        relative_error(simulated(sphere(20, fresnel_number, delta=delta)))
        for delta, fresnel_number in itertools.product([1e-6, 3e-6, 6e-6, 1.2e-5], [0.02, 0.08, 0.3])
    ]
    kept = [error for error in errors if abs(error - 1) > 1e-4]
    print(
        f"kept {len(kept)} of {len(errors)} fits, with {min(kept):.2f} to {max(kept):.3f} of Paganin's error"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", phaseline.PhaselineWarning)
    fit_variation()
    measure_run_away()
