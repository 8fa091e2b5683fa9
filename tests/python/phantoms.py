"""Scans of ellipsoids in closed form. Nothing here comes from phaseline's own geometry.

Lengths are in pixels at the axis. x runs along the columns, y along the rows and z along the beam.
"""

import numpy as np
from scipy import ndimage

#: The centre, the half axes, and what each adds to the attenuation of a pixel, in widths of the sample.
BODIES = [
    ((0.02, 0.0, -0.03), (0.44, 0.30, 0.38), 1.0),
    ((0.18, 0.06, 0.10), (0.12, 0.10, 0.09), 0.8),
    ((-0.20, -0.08, 0.05), (0.07, 0.09, 0.11), -0.6),
    ((0.00, 0.10, -0.22), (0.05, 0.05, 0.05), 1.5),
]


def sample(width, tall=False):
    """With `tall` the ellipsoids are as good as rods."""
    stretch = np.array([1, 1e4 if tall else 1, 1])
    return [(width * np.array(c), width * np.array(a) * stretch, mu / width) for c, a, mu in BODIES]


def rod(radius, mu, x=0, z=0):
    return (np.array([x, 0, z]), np.array([radius, 1e6, radius]), mu)


def rotation(axis, degrees):
    """Right-handed, about x (0) or y (1)."""
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[[1, 0, 0], [0, c, -s], [0, s, c]], [[c, 0, s], [0, 1, 0], [-s, 0, c]]][axis])


def scan(bodies, angles, width, height=1, axis=None, source=None, tilt=0, lean=0, pitch=1):
    """Transmissions, each the mean of three rays across its pixel. `lean` turns the axis towards +x."""
    middle = (width - 1) / 2
    u, v = np.meshgrid(
        (np.arange(3 * width) - 1) / 3 - middle, pitch * (np.arange(height) - (height - 1) / 2)
    )
    points = np.stack([u, v, 0 * u], axis=-1)
    directions = np.array([0, 0, 1.0]) + (points / source if source else 0 * points)
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    points[..., 0] -= 0 if axis is None else axis - middle
    c, s = np.cos(np.radians(lean)), np.sin(np.radians(lean))
    stand = np.array([[c, s, 0], [-s, c, 0], [0, 0, 1]]) @ rotation(0, tilt)
    frames = np.zeros((len(angles), height, 3 * width))
    for frame, angle in zip(frames, angles, strict=True):
        pose = stand @ rotation(1, angle)
        for centre, half_axes, mu in bodies:
            p, d = (points @ pose - centre) / half_axes, directions @ pose / half_axes
            dd, pd, pp = (np.einsum("ijk,ijk->ij", a, b) for a, b in ((d, d), (p, d), (p, p)))
            frame += 2 * mu * np.sqrt(np.maximum(pd**2 - dd * (pp - 1), 0)) / dd
    return np.exp(-frames.reshape(len(angles), height, width, 3).mean(axis=-1)).astype(np.float32)


def volume(bodies, size, height=1, pitch=1):
    """At the voxels' centres: slices along y, rows against z, and columns along x."""
    line = np.arange(size) - (size - 1) / 2
    y, z, x = np.meshgrid(pitch * (np.arange(height) - (height - 1) / 2), -line, line, indexing="ij")
    points = np.stack([x, y, z], axis=-1)
    return sum(mu * ((((points - centre) / half_axes) ** 2).sum(-1) < 1) for centre, half_axes, mu in bodies)


def level_error(slices, truth, margin=2):
    """RMS, against that of the truth, over the sample's voxels that are `margin` away from any edge."""
    side = 2 * margin + 1
    level = (ndimage.maximum_filter(truth, side) == ndimage.minimum_filter(truth, side)) & (truth != 0)
    assert slices.shape == truth.shape
    return np.sqrt(((slices - truth)[level] ** 2).mean() / (truth[level] ** 2).mean())


def with_noise(frames, photons, seed=1):
    return (np.random.default_rng(seed).poisson(photons * frames) / photons).astype(np.float32)


def even(count, span=180, start=0):
    return start + span * np.arange(count) / count
