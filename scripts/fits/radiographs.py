"""Seeded near-field radiographs of one material, from a simulator that shares nothing with phaseline's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

Map = NDArray[np.float64]
#: The thickness of a body of unit radius, in its own coordinates.
Shape = Callable[[Map, Map], Map]

SAMPLES_PER_PIXEL = 4
MARGIN_PX = 24
FWHM_PER_SIGMA = 2.3548


def chord(squared_distance: Map, radius: float = 1) -> Map:
    return 2 * np.sqrt(np.maximum(radius**2 - squared_distance, 0))


SHAPES: dict[str, Shape] = {
    "sphere": lambda u, v: chord(u**2 + v**2),
    "ellipsoid": lambda u, v: chord((u / 1.5) ** 2 + (v / 0.7) ** 2),
    "rod": lambda u, v: chord((v / 0.6) ** 2 + 0 * u) * 0.6,
    "shell": lambda u, v: chord(u**2 + v**2) - chord(u**2 + v**2, 0.7),
    "pebble": lambda u, v: chord(u**4 + v**4),
    "lens": lambda u, v: 1.5 * np.maximum(1 - u**2 - v**2, 0),
    "star": lambda u, v: chord((u**2 + v**2) / (1 + 0.2 * np.cos(5 * np.arctan2(v, u))) ** 2),
}


@dataclass(frozen=True)
class Radiograph:
    transmission: NDArray[np.float32]
    delta_beta: float
    #: The keywords of `tune`.
    beam: dict[str, str]
    #: Paganin's decay length, and the FWHM of the detector's blur.
    decay_px: float
    blur_px: float
    photons: float
    #: The share of the frame that the bodies cover.
    crowding: float


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def thickness_px(random: np.random.Generator, side: int, radius: float) -> Map:
    """From one body to a crowd. They may overlap, and cross the border."""
    fine = (side + 2 * MARGIN_PX) * SAMPLES_PER_PIXEL
    y, x = (axis / SAMPLES_PER_PIXEL - MARGIN_PX for axis in np.ogrid[:fine, :fine])
    kinds = random.choice(list(SHAPES), random.integers(1, 4))
    count = round(log_uniform(random, 0.04, 1) * side**2 / (np.pi * radius**2))
    total = np.zeros((fine, fine))
    for _ in range(np.clip(count, 1, 12 if "rod" in kinds else 60)):
        own = radius * random.uniform(0.6, 1.3)
        column, row = random.uniform(0.1 * side, 0.9 * side, 2)
        angle = random.uniform(0, np.pi)
        u = ((x - column) * np.cos(angle) + (y - row) * np.sin(angle)) / own
        v = ((y - row) * np.cos(angle) - (x - column) * np.sin(angle)) / own
        total += own * SHAPES[random.choice(kinds)](u, v)
    return total


def radiograph(seed: int) -> Radiograph:
    random = np.random.default_rng(seed)
    decay = log_uniform(random, 1.5, 30)
    while True:
        energy_kev = random.uniform(10, 35)
        pixel_um = log_uniform(random, 0.65, 6.5)
        ratio = log_uniform(random, 30, 2500)
        radius = log_uniform(random, 8, 50)
        wavelength = 1.239841984e-3 / energy_kev / pixel_um
        delta = random.uniform(1, 3) * 2.2e-4 / energy_kev**2
        mu = 4 * np.pi * delta / ratio / wavelength
        fresnel_number = ratio / (4 * np.pi * decay**2)
        rim_px = np.sqrt(2 * radius)
        is_near_field = fresnel_number > 0.1 and decay**2 * mu * rim_px < 3
        # The samples must follow the phase up the rim, or its fringe is lost.
        is_resolved = mu * ratio / 2 * rim_px < np.pi
        if is_near_field and is_resolved and 0.005 < 2 * radius * mu < 1:
            break
    side = int(random.choice([192, 256, 320]))
    thickness = thickness_px(random, side, radius)
    wave = np.exp(-mu / 2 * (1 + 1j * ratio) * thickness)
    squared = fft.fftfreq(len(wave), 1 / SAMPLES_PER_PIXEL) ** 2
    along = np.exp(-1j * np.pi * squared / fresnel_number)
    intensity = np.abs(fft.ifft2(fft.fft2(wave) * along[:, None] * along)) ** 2

    blur = random.uniform(0.5, 3)
    inner = slice(MARGIN_PX * SAMPLES_PER_PIXEL, -MARGIN_PX * SAMPLES_PER_PIXEL)
    blurred = ndimage.gaussian_filter(intensity, blur / FWHM_PER_SIGMA * SAMPLES_PER_PIXEL)[inner, inner]
    mean = blurred.reshape(side, SAMPLES_PER_PIXEL, side, SAMPLES_PER_PIXEL).mean((1, 3))
    photons = log_uniform(random, 2e3, 1e6)
    beam = {
        "energy": f"{energy_kev} keV",
        "pixel_size": f"{pixel_um} um",
        "distance": f"{pixel_um / (wavelength * fresnel_number)} um",
    }
    counted = (random.poisson(photons * mean) / photons).astype(np.float32)
    return Radiograph(counted, ratio, beam, decay, blur, photons, float(np.mean(thickness[inner, inner] > 0)))
