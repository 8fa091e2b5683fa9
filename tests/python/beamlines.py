"""An experiment for each differential technique, and the closed forms that they are held to."""

import numpy as np
import phaseline

WAVELENGTH_UM_KEV = 1.239841984e-3
TECHNIQUES = ["stepping", "edge-illumination", "speckle", "single-grid"]
TUBE = {
    "tube": {"anode": "W", "voltage": "40 kV", "current": "1 mA"},
    "filters": {"material": "Al", "thickness": "1 mm"},
}
POWDER = {"name": "water", "microstructure": {"material": "Al", "diameter": "2 um", "volume_fraction": 0.05}}


def grating(name, period_um, z_cm, **keys):
    bars = keys if {"phase_shift", "thickness"} & set(keys) else {"thickness": "60 um", **keys}
    placed = {"name": name, "shape": "grating", "period": f"{period_um} um", "position": {"z": f"{z_cm} cm"}}
    return {**placed, "material": "Au", **bars}


def splitter(period_um, z_cm, degrees=90, **keys):
    return grating(
        "G1", period_um, z_cm, material="Si", phase_shift=f"{degrees} deg", design_energy="25 keV", **keys
    )


def turned(degrees):
    return {"rotation": {"axis": "z", "angle": f"{degrees} deg"}}


def rod(radius_um, material="PMMA", **keys):
    return {"shape": "cylinder", "radius": f"{radius_um} um", "material": material, **keys}


def slab(material, thickness_mm):
    return {"shape": "box", "size": {"x": "1 m", "y": "1 m", "z": f"{thickness_mm} mm"}, "material": material}


def talbot_lau(g0_um=10.081, **scan):
    """G0 lies 62 cm before G1 and G2 95 cm behind it, which is the first Talbot distance at 25 keV."""
    return {
        "source": {**TUBE, "distance": "40 cm", "size": {"x": "200 um", "y": "10 um"}},
        "optics": [grating("G0", g0_um, -37), splitter(6.1, 25), grating("G2", 15.447, 120, **turned(0.45))],
        "detector": {"distance": "120 cm", "pixel_size": "50 um", "width": 96, "height": 96},
        "scan": {"stepping": {"optic": "G2", "steps": 8}, **scan},
    }


def beamline(technique, sample=None, **source):
    """Each has 160 pixels of 5 um at the sample, in a cone that magnifies twice."""
    membrane = {"name": "M", "shape": "membrane", "grain_size": "15 um", "material": "PMMA", "layers": 4}
    masks = [
        {"name": "M1", "shape": "mask", "period": "4.9 um", "aperture": "2 um", "thickness": "60 um"},
        {"name": "M2", "shape": "mask", "period": "10 um", "aperture": "4 um", "thickness": "60 um"},
    ]
    # A pattern that the detector sees must not be aliased.
    blur = {"psf_fwhm": "1.5 px"} if technique in ("speckle", "single-grid") else {}
    optics, stepping = {
        "stepping": ([splitter(2.5, 10), grating("G2", 2.5 * 40 / 30, 20)], {"optic": "G2", "steps": 9}),
        "edge-illumination": (
            [masks[0] | {"position": {"z": "-0.4 cm"}}, masks[1] | {"position": {"z": "20 cm"}}],
            {"optic": "M1", "positions": [f"{x} um" for x in (-1.4, -0.9, 0, 0.9, 1.4)]},
        ),
        "speckle": ([membrane | {"position": {"z": "-8 cm"}}], {"optic": "M", "steps": 8}),
        "single-grid": ([grating("G", 20, -1, pattern="mesh", thickness="20 um")], None),
    }[technique]
    return {
        "materials": {"powder": POWDER},
        "source": {
            **(source or {"energy": "25 keV"}),
            "distance": "20 cm",
            "size": "0 um" if technique == "speckle" else "1 um",
        },
        "sample": [rod(300)] if sample is None else sample,
        "optics": optics,
        "detector": {"distance": "20 cm", "pixel_size": "10 um", "width": 160, "height": 32, **blur},
        "scan": {"stepping": stepping} if stepping else {},
        "simulation": {"supersampling": 10} if technique == "speckle" else {"gratings": "orders"},
        "retrieval": {"method": technique},
    }


def delta_of(material, kev):
    return phaseline.material(material, energy=f"{kev} keV")["delta"]


def rod_refraction(x_um, radius_um, delta):
    """In urad."""
    return 2e6 * delta * x_um / np.sqrt(radius_um**2 - x_um**2)


def centres(count, pixel):
    return (np.arange(count) + 0.5 - count / 2) * pixel


def visibility_of(stack):
    return 2 * np.abs(np.fft.fft(stack, axis=0)[1]) / stack.sum(0)


def sphere_correlation(d):
    """By a sum over the projection of a sphere of diameter 1."""
    x, y = np.meshgrid(centres(1200, 1 / 400), centres(400, 1 / 400))
    chord = lambda shift: np.sqrt(np.maximum(0.25 - (x - shift) ** 2 - y**2, 0))  # noqa: E731
    return np.sum(chord(0) * chord(min(d, 1))) / np.sum(chord(0) ** 2)


def powder_scattering(kev, correlation_um):
    """Of POWDER, for each um."""
    contrast = 2 * np.pi * (delta_of("Al", kev) - delta_of("water", kev)) * kev / WAVELENGTH_UM_KEV
    return 0.75 * 0.05 * 2 * contrast**2 * (1 - sphere_correlation(correlation_um / 2))
