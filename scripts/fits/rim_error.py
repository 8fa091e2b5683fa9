"""Fits the constants of rim_error() in physics/simulation/body_estimates.cpp.

The model is factor · step · √share / s^exponent, where s is the supersampling, step is the change of the wave
across the outermost sample, and share is the share of the pixels on the rim. The error that it is fitted to
is the RMS difference from a much finer simulation.
"""

import itertools
import math
import warnings

import numpy as np
import phaseline
from numpy.typing import NDArray
from spheres import WAVELENGTH_UM, sphere

FACTORS = {"1 px": 0.08, "0 px": 0.2}
EXPONENT = 1.7
DELTA = 1e-6
FINEST = 12


def image(radius: float, fresnel_number: float, psf: str, supersampling: int) -> NDArray[np.float64]:
    experiment = sphere(radius, fresnel_number, delta=DELTA, psf_fwhm=psf)
    result = phaseline.simulate(experiment, set={"simulation.supersampling": supersampling})
    return np.asarray(result.projections[0], dtype=np.float64)


def fit(psf: str) -> None:
    supersamplings, errors = [], []
    for radius, fresnel_number in itertools.product([10, 30, 100], [0.1, 0.5, 2]):
        reference = image(radius, fresnel_number, psf, FINEST)
        share = 2 * math.pi * radius / reference.size
        for supersampling in [2, 3, 4]:
            step = 2 * math.pi * DELTA / WAVELENGTH_UM * 2 * math.sqrt(2 * radius / supersampling)
            difference = image(radius, fresnel_number, psf, supersampling) - reference
            supersamplings.append(supersampling)
            errors.append(math.sqrt(np.mean(difference**2)) / (step * math.sqrt(share)))
    slope, intercept = np.polyfit(np.log(supersamplings), np.log(errors), 1)
    factors = np.array(errors) * np.array(supersamplings) ** EXPONENT
    print(f"PSF {psf}: exponent {-slope:.2f} (code {EXPONENT}) with the factor {math.exp(intercept):.3f}")
    print(
        f"  at the code's exponent: factor {np.exp(np.log(factors).mean()):.3f} (code {FACTORS[psf]}),"
        f" from {factors.min():.3f} to {factors.max():.3f}"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", phaseline.PhaselineWarning)
    for psf in FACTORS:
        fit(psf)
