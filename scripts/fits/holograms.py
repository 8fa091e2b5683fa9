"""Holograms of strong objects, simulated with NumPy alone, so that they share nothing with phaseline."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
#: The phase lag in radians, of x and y in pixels from the centre of the frame.
Shape = Callable[[Array, Array], Array]

#: Samples to a pixel.
FINENESS = 3


def ball(x: Array, y: Array, radius: float) -> Array:
    """The chord, as a share of the diameter."""
    return np.asarray(np.sqrt(np.maximum(1 - (x**2 + y**2) / radius**2, 0)))


def balls(count: int, radii: tuple[float, float], reach: float, lag_per_px: float, seed: int = 1) -> Shape:
    places = np.random.default_rng(seed).uniform(
        [-reach, -reach, radii[0]], [reach, reach, radii[1]], (count, 3)
    )
    return lambda x, y: np.asarray(sum(2 * r * lag_per_px * ball(x - a, y - b, r) for a, b, r in places))


def fibre(x: Array, y: Array) -> Array:
    across = 0.94 * x + 0.34 * y
    return 3.5 * ball(across, 0 * y, 30) - 0.5 * ball(across - 6, 0 * y, 8)


def star(x: Array, y: Array) -> Array:
    radius = np.hypot(x, y)
    return np.asarray(1.2 * ((np.sin(14 * np.arctan2(y, x)) > 0) & (radius > 8) & (radius < 85)))


def cell(x: Array, y: Array) -> Array:
    return 2.2 * ball(x, 1.4 * y, 80) ** 2 + ball(x - 15, y + 5, 22) + balls(25, (2, 5), 38, 0.05)(x, y)


def capillary(x: Array, y: Array) -> Array:
    return 5 * (ball(x, 0 * y, 70) - 0.8 * ball(x, 0 * y, 56)) + balls(6, (6, 14), 36, 0.05, 3)(x, y)


def hill(x: Array, y: Array) -> Array:
    return np.asarray(3 * np.exp(-(x**2 + y**2) / (2 * 28**2)))


def tissue(x: Array, y: Array) -> Array:
    return balls(260, (4, 16), 170, 0.03, 5)(x, y)


@dataclass
class Scene:
    shape: Shape
    fresnel_numbers: list[float]
    photons: float = 5000
    delta_beta: float = 300
    blur_fwhm_px: float = 0
    size: int = 256
    #: Of the amplitude, in nepers; by default the lag over δ/β.
    absorption: Shape | None = None

    def positions(self, frames_wide: int) -> tuple[Array, Array]:
        samples = frames_wide * self.size * FINENESS
        line = (np.arange(samples) + 0.5 - samples / 2) / FINENESS
        return line[None, :], line[:, None]

    def pixels_of(self, samples: Array) -> Array:
        """The means over the pixels of the frame, which lies in the middle."""
        first = (len(samples) - self.size * FINENESS) // 2
        frame = samples[first : first + self.size * FINENESS, first : first + self.size * FINENESS]
        return np.asarray(frame.reshape(self.size, FINENESS, self.size, FINENESS).mean((1, 3)))

    @cached_property
    def phase(self) -> Array:
        return -self.pixels_of(self.shape(*self.positions(1)))

    def intensity(self, fresnel_number: float, shift: tuple[float, float] = (0, 0)) -> Array:
        """With no noise. The wave is three frames wide, so fringes leave the frame, and others come in."""
        x, y = self.positions(3)
        x, y = x - shift[0], y - shift[1]
        lag = self.shape(x, y)
        loss = self.absorption(x, y) if self.absorption else lag / self.delta_beta
        frequencies = np.fft.fftfreq(x.size, 1 / FINENESS)
        squares = frequencies[None, :] ** 2 + frequencies[:, None] ** 2
        wave = np.fft.ifft2(
            np.fft.fft2(np.exp(-1j * lag - loss)) * np.exp(-1j * np.pi * squares / fresnel_number)
        )
        blur = np.exp(-((np.pi * self.blur_fwhm_px) ** 2) * squares / (4 * np.log(2)))
        return self.pixels_of(np.fft.ifft2(np.fft.fft2(np.abs(wave) ** 2) * blur).real)

    def counted(self, intensity: Array, seed: int = 1) -> Array:
        counts = np.random.default_rng(seed).poisson(np.maximum(intensity, 0) * self.photons)
        return np.asarray(counts / self.photons, np.float32)

    @cached_property
    def holograms(self) -> list[Array]:
        return [
            self.counted(self.intensity(number), seed) for seed, number in enumerate(self.fresnel_numbers)
        ]

    def keywords(self) -> dict[str, Any]:
        """The physical parameters, for phaseline.retrieve."""
        return {
            "fresnel_number": self.fresnel_numbers,
            "delta_beta": self.delta_beta,
            "psf_fwhm": f"{self.blur_fwhm_px} px",
            "quantity": "phase",
        }


def series(first: float) -> list[float]:
    """Four distances, spaced as nano-imaging beamlines do."""
    return [first / ratio for ratio in (1, 1.04, 1.21, 1.57)]


SCENES = {
    "powder": Scene(balls(30, (4, 16), 75, 0.08), series(6e-3)),
    "powder, 200 photons": Scene(balls(30, (4, 16), 75, 0.08), series(6e-3), photons=200),
    "faint powder": Scene(balls(30, (4, 16), 75, 0.005), series(6e-3), photons=20000),
    "fibre through the frame": Scene(fibre, series(1e-2), blur_fwhm_px=1.5),
    "Siemens star": Scene(star, series(3e-3), delta_beta=30, blur_fwhm_px=1),
    "cell, one distance": Scene(cell, [4e-3], photons=10000, delta_beta=1000),
    "cell, two distances": Scene(cell, [2e-2, 1.3e-2], photons=2000, delta_beta=1000),
    "capillary": Scene(capillary, series(8e-3), delta_beta=150, blur_fwhm_px=1),
    "smooth hill": Scene(hill, series(2e-3)),
    "tissue that fills the frame": Scene(tissue, series(6e-3), blur_fwhm_px=1),
}
