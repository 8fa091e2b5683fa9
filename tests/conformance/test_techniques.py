"""The reference sources, stepping curves, speckle and dark field."""

import numpy as np
import phaseline
import pytest
import yaml
from beamlines import WAVELENGTH_UM_KEV, grating, slab, splitter
from support import DEVICE, shared, succeed, write_experiment


def cases_of(topic):
    return yaml.safe_load(shared(f"reference/{topic}/cases.yaml").read_text())


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("index", range(9))
def test_a_tube_agrees_with_spekpy(index):
    tube = cases_of("sources")["tube"]
    case = tube["cases"][index]
    allowed = tube["tolerance_percent"]["up_to_140_kV" if case["kV"] <= 140 else "above"]
    anode = {
        "anode": case["anode"],
        "voltage": f"{case['kV']} kV",
        "anode_angle": f"{case['anode_angle_deg']} deg",
    }
    filters = [{"material": name, "thickness": f"{mm} mm"} for name, mm in case["filters_mm"]]
    source = {"tube": {**anode, "current": "1 mA"}, "distance": "1 m", "filters": filters}
    write_experiment("tube.yaml", {"source": source})
    summary = succeed("spectrum tube.yaml -o tube.csv")
    assert summary["warnings"] == []
    assert 100 * summary["flux_per_s_mm2"] == pytest.approx(case["fluence"], rel=allowed["fluence"] / 100)
    assert summary["mean_energy_kev"] == pytest.approx(case["mean_energy_keV"], rel=allowed["mean"] / 100)
    assert summary["hvl_al_mm"] == pytest.approx(case["hvl_al_mm"], rel=allowed["hvl"] / 100)
    kev, photons = np.loadtxt("tube.csv", delimiter=",", skiprows=1).T
    centres, theirs = np.loadtxt(shared(f"reference/sources/{case['file']}")).T
    ours = np.histogram(kev, [*(centres - 0.25), centres[-1] + 0.25], weights=photons)[0]
    assert np.abs(np.cumsum(ours / ours.sum() - theirs / theirs.sum())).max() < allowed["cdf"] / 100


@pytest.mark.parametrize("index", range(3))
def test_an_undulators_lines_have_their_place_height_and_width(index):
    undulator = cases_of("sources")["undulator"]
    case, allowed = undulator["cases"][index], undulator["tolerance"]
    device = {
        "electron_energy": f"{case['electron_energy_GeV']} GeV",
        "current": f"{case['current_A']} A",
        "period": f"{case['period_mm']} mm",
        "periods": case["periods"],
        "k": case["K"],
    }
    beam = phaseline.spectrum({"source": {"undulator": device, "distance": "30 m"}})
    for harmonic in case["harmonics"]:
        near = np.abs(beam["energy_kev"] / harmonic["energy_keV"] - 1) < harmonic["relative_fwhm"]
        kev = beam["energy_kev"][near]
        density = beam["photons"][near] * 30**2 * 1e-3 * kev / np.gradient(kev)
        top = density.argmax()
        half = density[top] / 2
        width = np.interp(-half, -density[top:], kev[top:]) - np.interp(half, density[:top], kev[:top])
        assert kev[top] == pytest.approx(harmonic["energy_keV"], rel=allowed["energy_relative"])
        assert density[top] == pytest.approx(harmonic["flux_density"], rel=allowed["flux_density_relative"])
        assert width / kev[top] == pytest.approx(harmonic["relative_fwhm"], rel=allowed["fwhm_relative"])


def test_steps_and_flux_are_found_from_the_frames():
    case = cases_of("grating")["synthetic"]
    folder, allowed = shared("reference/grating/synthetic"), case["tolerance"]
    summary = succeed(
        f"retrieve {folder}/sample.tif --flats {folder}/reference.tif --method stepping "
        "--quantity all -o out/"
    )
    assert summary["warnings"] == []
    names = {"transmission": "transmission", "differential-phase": "phase", "visibility": "visibility_ratio"}
    errors = {}
    for quantity, name in names.items():
        errors[name] = rms(phaseline.read(f"out/{quantity}") - phaseline.read(folder / f"true_{name}.tif"))
        assert errors[name] < allowed.get(name, allowed["phase_rad"])
    for stack, prefix in (("sample", ""), ("reference", "reference_")):
        truth = case["truth"][stack]
        errors[stack] = [
            rms(np.subtract(summary[prefix + key], truth[key])) for key in ("step_errors_rad", "flux")
        ]
        assert np.all(np.less(errors[stack], [allowed["steps_rad"], allowed["flux"]]))


def test_speckle_is_tracked_better_than_by_umpa():
    case = cases_of("speckle")["simulated"]
    folder, allowed = shared("reference/speckle/simulated"), case["tolerance"]
    summary = succeed(
        f"retrieve {folder}/sample.tif --flats {folder}/reference.tif --method speckle "
        "--quantity all -o out/ "
        "--distance 1m --pixel-size 3um --energy 20keV --material Al"
    )
    scored = phaseline.read(folder / "score_mask.tif") > 0

    def pair(quantity, name):
        return phaseline.read(f"out/{quantity}")[scored], phaseline.read(folder / f"true_{name}.tif")[scored]

    umpa = next(value for key, value in case["results"].items() if key.startswith("the same, less"))
    for axis in "xy":
        ours, truth = pair(f"refraction-{axis}", f"angle_{axis}")
        assert rms(ours - truth) < min(allowed["angle_urad"], umpa[f"angle_{axis}"])
        assert ours @ truth / (truth @ truth) == pytest.approx(1, abs=allowed["slope"])
    for quantity, name in (("transmission", "transmission"), ("intensity", "image_without_mask")):
        assert rms(np.subtract(*pair(quantity, name))) < allowed[name]
    # The bump is smooth. The rims of the other two bend rays by tens of pixels, which are lost.
    bump = np.s_[0, 25:75, 125:160]
    error = (phaseline.read("out/thickness") - phaseline.read(folder / "true_thickness.tif"))[bump]
    assert rms(error) < 0.03 * case["sample"]["gaussian_bump"]["height"]
    assert "what is integrated across them is wrong" in summary["warnings"][0]


def test_the_measured_rods_refract_and_scatter():
    case = cases_of("speckle")["four_rods"]
    folder = shared("reference/speckle/four_rods")
    succeed(
        f"retrieve {folder}/sample.tif --flats {folder}/reference.tif --open-beam {folder}/flat.tif "
        "--method speckle --quantity all -o out/ --distance 70cm --pixel-size 6.5um"
    )
    transmission, visibility = (
        phaseline.read(f"out/{name}")[0, 8:88] for name in ("transmission", "visibility")
    )
    shift = phaseline.read("out/refraction-x")[0, 8:88] * 0.7 / 6.5
    for name, part in case["medians_over_rows_8_to_88"].items():
        columns = slice(*part["columns"])
        assert np.median(transmission[:, columns]) == pytest.approx(part["transmission"], abs=0.01)
        low, high = (0, 0.8) if name == "scattering_rod" else (0.95, 1.05)
        assert low < np.median(visibility[:, columns]) < high
    rod = case["smooth_rod"]
    left, right = rod["edges_in_row_48"]
    rows, columns = np.mgrid[8:88, 100:500]
    s = columns - (left + right) / 2 - 0.06 * (rows - 48)
    a = np.polyfit((2 * s / np.sqrt((right - left) ** 2 / 4 - s**2)).ravel(), shift[:, 100:500].ravel(), 1)[0]
    assert a == pytest.approx(rod["expected_a_px"], rel=0.15)
    assert shift[:, 910:980].std() < rod["umpa"]["noise_in_air_px"]


@pytest.mark.filterwarnings("ignore:little of the reference's pattern")
@pytest.mark.parametrize("index", range(3))
def test_a_suspension_lowers_the_visibility_by_the_closed_form(index):
    case = cases_of("dark_field")["cases"][index]

    def substance(given):
        return (
            {}
            if given == "vacuum"
            else {"formula": given["formula"], "density": f"{given['density_g_cm3']} g/cm3"}
        )

    spheres = {
        "material": "grain",
        "diameter": f"{case['diameter_um']} um",
        "volume_fraction": case["volume_fraction"],
    }
    materials = {
        "grain": substance(case["spheres"]),
        "slurry": {**substance(case["host"]), "microstructure": spheres},
    }
    for row in case["table"]:
        # Fringes of this period, at their first Talbot distance, test that correlation length.
        period_um = 2 * row["correlation_length_um"]
        distance_cm = 1e-4 * period_um**2 / 2 * case["energy_keV"] / WAVELENGTH_UM_KEV
        run = phaseline.simulate(
            {
                "materials": materials,
                "source": {"energy": f"{case['energy_keV']} keV"},
                "sample": [slab("slurry", case["thickness_mm"])],
                "optics": [splitter(period_um, 0), grating("G2", period_um, distance_cm)],
                "detector": {"distance": f"{distance_cm} cm", "pixel_size": "50 um", "width": 4, "height": 4},
                "scan": {"stepping": {"optic": "G2", "steps": 67}},
            },
            device=DEVICE,
        )
        for found in (phaseline.retrieve(run, quantity="visibility", device=DEVICE), run.visibility):
            np.testing.assert_allclose(np.log(found), np.log(row["visibility_ratio"]), rtol=0.002)
