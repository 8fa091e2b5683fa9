"""The errors of `nonlinear` and `ctf` with their defaults, beside the best of several settings of HoToPy,
if that is installed, and what `ctf` says of its own result."""

import math
import re
import warnings
from typing import Any

import numpy as np
import phaseline
from holograms import SCENES, Array, Scene
from scipy.fft import next_fast_len

#: The regulariser at high frequencies, and the weight of total variation. The truth picks among them.
HOTOPY_SETTINGS = [(0.1, 0), (0.03, 0), (0.01, 0), (0.01, 0.01)]


def by_phaseline(scene: Scene, **keywords: Any) -> tuple[Array, str]:
    """The error, and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        phase = phaseline.retrieve(scene.holograms, **scene.keywords(), **keywords)
    return phase - scene.phase, " ".join(str(warning.message) for warning in caught)


def by_hotopy(scene: Scene, alpha: float, variation: float) -> Array:
    import torch
    from hotopy import holo

    # It asks for 1/F samples along each axis.
    margin = max(
        scene.size // 4, (next_fast_len(math.ceil(1 / min(scene.fresnel_numbers))) - scene.size + 1) // 2
    )
    padded = np.pad(scene.holograms, ((0, 0), (margin, margin), (margin, margin)), constant_values=1)
    given = {
        "betadelta": 1 / scene.delta_beta,
        "alpha": (0, alpha),
        "device": "cuda" if torch.cuda.is_available() else "cpu",
    }
    if variation:
        given |= {"alpha_tv": variation, "delta_tv": 0.01}
    solver = (holo.TikhonovTV if variation else holo.Tikhonov)(
        padded.shape[1:], scene.fresnel_numbers, **given
    )
    # Run for too long, it can end in NaN.
    for rtol in (1e-4, 1e-3, 1e-2):
        phase = (
            solver(padded, constraints=holo.Constraints(phase_max=0), max_iter=300, rtol=rtol).cpu().numpy()
        )
        if np.isfinite(phase).all():
            break
    return np.asarray(phase[margin:-margin, margin:-margin] - scene.phase)


def figures(error: Array) -> str:
    return f"{np.std(error):.4f} ({np.sqrt(np.mean(error**2)):.4f})"


def best_of_hotopy(scene: Scene) -> str:
    try:
        errors = [by_hotopy(scene, *setting) for setting in HOTOPY_SETTINGS]
    except ImportError:
        return "skipped: not installed"
    return figures(min((error for error in errors if np.isfinite(error).all()), key=np.std))


if __name__ == "__main__":
    print("RMS errors in rad, less their mean (and with it)")
    print("| scene | depth | nonlinear | HoToPy | ctf | ctf says it misses | nonlinear warns |")
    for name, scene in SCENES.items():
        fitted, doubts = by_phaseline(scene, method="nonlinear", non_negative=True)
        linear, advice = by_phaseline(scene, method="ctf")
        missed = re.search(r"\d+%", advice)
        row = [name, f"{-scene.phase.min():.1f}", figures(fitted), best_of_hotopy(scene), figures(linear)]
        print("|", " | ".join([*row, missed[0] if missed else "", doubts]), "|", flush=True)
