"""What the two clients share: their inputs, and the comparison with what the release gave.

The results were recorded by running the clients with PHASELINE_RECORD naming the file to append them to.
"""

import json
import math
import os
import re
from pathlib import Path

import numpy as np

DEVICE = os.environ.get("PHASELINE_TEST_DEVICE", "cpu")

#: Members that depend on the machine, wording, rounding or automatic choices. Only their kind is kept.
FREE = {
    *("device", "device_description", "devices", "threads", "version", "fused", "seconds", "timings"),
    *("frames_per_second", "mean_latency_s", "max_latency_s", "max_backlog", "memory_bytes", "output_bytes"),
    *("grid", "tiles", "margin_px", "padded_size", "energies", "spectrum_error"),
    *("advice", "reason", "warnings", "noise"),
}
UNITS = {"m": 1, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "keV": 1e3, "eV": 1}


def bump(frames=1, height=16, width=24):
    """Transmissions from about 0.5 to 1, with fine detail and no symmetry."""
    z, y, x = np.mgrid[:frames, :height, :width]
    hill = np.exp(-(((x - 10.3 - z) / 5) ** 2) - ((y - 8.6) / 4) ** 2)
    return (0.9 + 0.003 * x - 0.4 * hill + 0.02 * np.sin(1.3 * x + 0.7 * y * y)).astype(np.float32)


def digest(image):
    """Its form, its range, its mean, its deviation, its product with a ripple, and four of its pixels."""
    flat = np.ascontiguousarray(image).ravel()
    flat = (flat.view(flat.real.dtype) if np.iscomplexobj(flat) else flat).astype(float)
    ripple = flat @ np.sin(np.arange(flat.size)) / math.sqrt(flat.size)
    samples = [flat[int(share * flat.size)] for share in (0, 0.37, 0.52, 0.99)]
    pixels = [flat.min(), flat.max(), flat.mean(), flat.std(), ripple, *samples]
    return {"form": f"{image.dtype} {image.shape}", "pixels": plain(pixels)}


def plain(value):
    """The value as JSON holds it, with lengths and energies as numbers, so that their spelling may change."""
    if isinstance(value, dict):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, np.ndarray):
        return digest(value)
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    if isinstance(value, np.generic):
        return plain(value.item())
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    if isinstance(value, str) and "," in value:
        return plain(value.split(","))
    if isinstance(value, str) and (
        match := re.fullmatch(r"(-?\d[\d.]*(?:e[-+]?\d+)?) ?([cmun]?m|k?eV)?", value)
    ):
        return plain(float(match[1]) * UNITS.get(match[2], 1))
    return value.replace(os.getcwd(), "$PWD") if isinstance(value, str) else value


def promised(summary):
    """A summary, less what may differ from run to run or from release to release."""
    kinds = {int: "float"}
    free = {key: kinds.get(type(summary[key]), type(summary[key]).__name__) for key in FREE & summary.keys()}
    return {key: free.get(key, value) for key, value in summary.items() if key != "cuda_unavailable"}


def differences(found, recorded, tolerance, scale, where):
    """A dict may have gained members since."""
    if isinstance(recorded, dict) and isinstance(found, dict):
        for key, entry in recorded.items():
            ends = entry[:2] if key == "pixels" else [recorded["max"]] if key == "min" else []
            own = max([scale, *(abs(end) for end in ends if end)])
            yield from differences(found.get(key, "(missing)"), entry, tolerance, own, f"{where}/{key}")
    elif isinstance(recorded, list) and isinstance(found, list) and len(found) == len(recorded):
        for index, pair in enumerate(zip(found, recorded, strict=True)):
            yield from differences(*pair, tolerance, scale, f"{where}/{index}")
    elif {type(found), type(recorded)} <= {int, float}:
        if abs(found - recorded) > tolerance * max(abs(recorded), scale):
            yield f"{where} is {found}, and was {recorded}"
    elif found != recorded or type(found) is not type(recorded):
        yield f"{where} is {found!r}, and was {recorded!r}"


class Results:
    """A file with a line for each name and its result."""

    def __init__(self, file):
        self._recorded = dict(map(json.loads, Path(__file__).with_name(file).read_text("utf-8").splitlines()))

    def expect(self, name, value, tolerance=1e-4, scale=0):
        """`tolerance` is a share of each number, of an image's greatest pixel, or at least of `scale`."""
        if target := os.environ.get("PHASELINE_RECORD"):
            with open(target, "a", encoding="utf-8") as file:
                print(json.dumps([name, plain(value)], ensure_ascii=False), file=file)
            return
        changes = list(differences(plain(value), self._recorded[name], tolerance, scale, name))
        assert not changes, "\n".join(changes)
