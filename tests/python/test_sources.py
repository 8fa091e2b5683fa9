"""Tubes, undulators, the spectrum command and flat panels."""

from pathlib import Path

import numpy as np
import phaseline
import pytest
from beamlines import TUBE, centres
from support import DEVICE, experiment, refused, succeed, write_experiment

UNDULATOR = {"electron_energy": "6 GeV", "current": "200 mA", "period": "18 mm", "periods": 111, "k": 1.6}


def tube(distance="1 m", **keys):
    return {"source": {**TUBE, "tube": TUBE["tube"] | keys, "distance": distance}}


def test_a_tubes_flux_follows_its_current_and_its_distance():
    near, far = phaseline.spectrum(tube("50 cm", current="250 uA")), phaseline.spectrum(tube())
    np.testing.assert_allclose(near["photons"], far["photons"])
    document = experiment(exposure="2 s", pixel_size="100 um", distance="0 m", noise=False) | tube()
    counts = phaseline.simulate(document, device=DEVICE).flats.mean()
    assert counts == pytest.approx(far["flux_per_s_mm2"] * 0.01 * 2, rel=1e-5)


def test_tungstens_k_lines_appear_above_its_edge():
    for kv, has_lines in ((69, False), (100, True)):
        beam = phaseline.spectrum(tube(voltage=f"{kv} kV"))
        line = np.abs(beam["energy_kev"] - 59.318).argmin()
        assert (beam["photons"][line] > 2 * beam["photons"][line + 2]) == has_lines
        assert beam["energy_kev"].max() < kv


def test_the_table_serves_as_a_spectrum_and_replaces_no_other_file():
    write_experiment("e.yaml", tube())
    first = succeed("spectrum e.yaml -o lines.csv")
    again = phaseline.spectrum({"source": {"spectrum": "lines.csv"}})
    assert again["flux_per_s_mm2"] is None
    assert [again[key] for key in ("mean_energy_kev", "hvl_al_mm")] == pytest.approx(
        [first[key] for key in ("mean_energy_kev", "hvl_al_mm")]
    )
    assert "--overwrite replaces it" in refused("spectrum e.yaml -o lines.csv")
    Path("mine.csv").write_text("1,2\n")
    assert "did not come from spectrum" in refused("spectrum e.yaml -o mine.csv --overwrite")


def test_one_energy_has_the_half_value_layer_of_its_mu():
    mu = phaseline.material("Al", energy="30 keV")["mu_per_m"]
    assert phaseline.spectrum({"source": {"energy": "30 keV"}})["hvl_al_mm"] == pytest.approx(
        1e3 * np.log(2) / mu
    )


def test_one_harmonic_of_an_undulator_holds_the_flux_of_its_line():
    beam = phaseline.spectrum({"source": {"undulator": UNDULATOR | {"harmonic": 3}, "distance": "50 m"}})
    (harmonic,) = beam["harmonics"]
    assert beam["mean_energy_kev"] == pytest.approx(24.99, rel=1e-3)
    # The integral of sinc² is 1/(nN) of the energy.
    assert beam["flux_per_s_mm2"] == pytest.approx(
        harmonic["flux_per_s_mrad2_0.1%bw"] / 50**2 * 1e3 / 333, rel=0.005
    )


def test_a_tube_that_was_not_checked_says_so():
    with pytest.warns(phaseline.PhaselineWarning, match="checked for W from"):
        phaseline.spectrum(tube(anode="Ga"))


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (TUBE, "needs source.distance"),
        (tube(anode="steel")["source"], "must be an element"),
        (tube(voltage="60 keV")["source"], "is not a voltage"),
        (tube(voltage="60 V")["source"], "from 5 to 450 kV"),
        (tube()["source"] | {"energy": "20 keV"}, "tube"),
        ({"undulator": UNDULATOR | {"harmonic": 2}, "distance": "50 m"}, "even harmonic"),
    ],
)
def test_a_source_that_cannot_be_is_refused(source, words):
    with pytest.raises(phaseline.InputError, match=words):
        phaseline.spectrum({"source": source})


def panel(sample, **keys):
    screen = {"type": "flat_panel", "scintillator": {"material": "CsI", "thickness": "600 um"}}
    return experiment(sample, distance="0 m", pixel_size="100 um", width=128, height=128, **screen, **keys)


def test_a_flat_panel_spreads_an_edge_with_exponential_tails():
    edge = {
        "shape": "box",
        "size": {"x": "1 m", "y": "1 m", "z": "1 mm"},
        "position": {"x": "50 cm"},
        "material": "Pb",
    }
    run = phaseline.simulate(
        panel([edge], photons=1e4, noise=False, psf_tail={"share": 0.3, "length": "1 mm"}), device=DEVICE
    )
    behind = centres(128, 0.1)[68:110]
    np.testing.assert_allclose(
        (run.projections / run.flats)[0, 64, 68:110], 0.15 * np.exp(-behind), atol=3e-4
    )


def test_a_flat_panels_tail_takes_its_share_of_the_noise():
    def noise(share):
        document = panel([], photons=1e4, psf_tail={"share": share, "length": "3 mm"}, camera={"gain": 0.01})
        return phaseline.simulate(document, device=DEVICE).projections.std()

    assert noise(0.4) / noise(0) == pytest.approx(0.6, abs=0.02)
