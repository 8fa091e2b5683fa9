"""The experiment that the fits share: one sphere at 15 keV, on pixels of 1 µm."""

from typing import Any

WAVELENGTH_UM = 1.239841984e-3 / 15


def sphere(
    radius_px: float,
    fresnel_number: float,
    *,
    delta_beta: float = 1000,
    delta: float = 1e-6,
    **detector: Any,
) -> dict[str, Any]:
    """The Fresnel number is that of one pixel. The centre is off the grid, as in most samples."""
    side = round(2 * radius_px) + 64
    return {
        "source": {"energy": "15 keV"},
        "materials": {"ball": {"delta": delta, "beta": delta / delta_beta}},
        "sample": [
            {
                "shape": "sphere",
                "radius": f"{radius_px} um",
                "material": "ball",
                "position": {"x": "0.31 um", "y": "0.17 um"},
            }
        ],
        "detector": {
            "distance": f"{1 / (WAVELENGTH_UM * fresnel_number)} um",
            "pixel_size": "1 um",
            "width": side,
            "height": side,
            **detector,
        },
    }
