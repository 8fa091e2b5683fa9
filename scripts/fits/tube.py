"""Compares the tube's spectra with SpekPy's, behind 0.5 mm each of Be and Al. It needs spekpy."""

import warnings

import phaseline
import spekpy

VOLTAGES = {
    "W": (20, 30, 40, 70, 100, 140, 160, 200, 225, 300),
    "Mo": (20, 25, 35, 50),
    "Cu": (20, 30, 40, 50),
    "Rh": (30, 50),
    "Ag": (30, 50),
    "Cr": (30, 50),
}
FILTERS = (("Be", 0.5), ("Al", 0.5))


def deviations(anode: str, kv: int, degrees: int) -> list[float]:
    """In percent: of the flux, the mean energy and the half-value layer."""
    theirs = spekpy.Spek(kvp=kv, th=degrees, targ=anode, physics="casim").multi_filter(FILTERS)
    tube = {"anode": anode, "voltage": f"{kv} kV", "current": "1 mA", "anode_angle": f"{degrees} deg"}
    filters = [{"material": name, "thickness": f"{mm} mm"} for name, mm in FILTERS]
    ours = phaseline.spectrum({"source": {"tube": tube, "distance": "1 m", "filters": filters}})
    pairs = (
        (100 * ours["flux_per_s_mm2"], theirs.get_flu()),
        (ours["mean_energy_kev"], theirs.get_emean()),
        (ours["hvl_al_mm"], theirs.get_hvl1()),
    )
    return [100 * (own / other - 1) for own, other in pairs]


def main() -> None:
    warnings.simplefilter("ignore", phaseline.PhaselineWarning)
    print("anode  kV   flux, mean energy and half-value layer in %, at 12 and at 25 deg")
    for anode, voltages in VOLTAGES.items():
        for kv in voltages:
            found = [value for degrees in (12, 25) for value in deviations(anode, kv, degrees)]
            print(f"{anode:4} {kv:4}", *(f"{value:+6.1f}" for value in found))


if __name__ == "__main__":
    main()
