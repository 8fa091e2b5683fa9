"""Phase stepping, edge illumination, speckle and a single grid, from frames to slices."""

from pathlib import Path

import numpy as np
import phaseline
import pytest
from beamlines import (
    TECHNIQUES,
    TUBE,
    beamline,
    centres,
    delta_of,
    powder_scattering,
    rod,
    rod_refraction,
    slab,
    talbot_lau,
    turned,
)
from support import DEVICE, refused, rows_of, succeed, write_experiment

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*aliased:phaseline.PhaselineWarning", "ignore:.*rims:phaseline.PhaselineWarning"
)
INSIDE = slice(35, 125)


def retrieve(inputs, **keywords):
    return phaseline.retrieve(inputs, device=DEVICE, **keywords)


def simulate(document):
    return phaseline.simulate(document, device=DEVICE)


def relative_error(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2) / np.mean(expected**2))


@pytest.mark.parametrize("source", [{}, TUBE], ids=["one energy", "tube"])
@pytest.mark.parametrize("technique", TECHNIQUES)
def test_a_rod_refracts_as_its_closed_form(technique, source):
    document = beamline(technique, **source)
    found = retrieve(simulate(document), quantity="all")
    kev = phaseline.check(document)["refraction_energy_kev"]
    x = centres(160, 5)[INSIDE]
    profile = {name: image[0, 4:-4].mean(0) for name, image in found.items()}
    error = relative_error(profile["refraction-x"][INSIDE], rod_refraction(x, 300, delta_of("PMMA", kev)))
    # Which energy speckle shows in a spectrum is an estimate.
    allowed = 0.06 if technique == "speckle" and source else 0.02
    assert error < allowed
    dome = 600 - 2 * np.sqrt(300**2 - 197.5**2)
    assert profile["thickness"][80] - profile["thickness"][40] == pytest.approx(dome, rel=allowed)
    # Only a grid's window loses much of the rims.
    assert technique == "single-grid" or profile["thickness"][80] == pytest.approx(600, rel=0.07)
    assert profile["visibility"][80] == pytest.approx(1, abs=0.02)


def curves(phase, steps=8, visibility=0.3, moire=0.05):
    """A sample's stack and its reference, by the model of a sinusoid."""
    k = 2 * np.pi * np.arange(steps)[:, None, None] / steps
    carrier = 2 * np.pi * moire * np.arange(phase.shape[0])[:, None] + 0 * phase
    return [(1000 * (1 + visibility * np.cos(k + carrier + own))).astype(np.float32) for own in (phase, 0)]


def test_flags_give_what_the_experiment_does():
    run = simulate(beamline("stepping"))
    geometry = {
        "distance": "20 cm",
        "source_distance": "20 cm",
        "mask_distance": "10 cm",
        "analyser_period": f"{10 / 3} um",
    }
    by_flags = retrieve(run.projections, flats=run.flats, method="stepping", **geometry)
    np.testing.assert_allclose(by_flags, retrieve(run, quantity="refraction-x"), atol=1e-4)
    run = simulate(beamline("edge-illumination"))
    positions = np.array([-1.4, -0.9, 0, 0.9, 1.4]) / 4.9
    by_flags = retrieve(
        np.asarray(run.projections),
        flats=run.flats,
        method="edge-illumination",
        positions=list(positions),
        distance="20 cm",
        pixel_size="10 um",
    )
    expected = rod_refraction(centres(160, 5)[INSIDE], 300, delta_of("PMMA", 25))
    assert relative_error(by_flags[0, 5, INSIDE], expected) < 0.02


@pytest.mark.parametrize("optic", ["G0", "G1", "G2"])
def test_any_grating_may_be_stepped_and_its_errors_are_found(optic):
    document = talbot_lau(stepping={"optic": optic, "steps": 7, "error": "150 nm"})
    document["source"] |= {"drift": {"intensity_jitter": 0.02}}
    document["sample"] = [
        {"shape": "sphere", "radius": "2 mm", "material": "PMMA", "position": {"x": "300 um"}}
    ]
    run = simulate(document)
    fitted, nominal = (retrieve(run, quantity="refraction-x", fit_steps=fits)[0] for fits in (True, False))
    inner = np.s_[10:-10, 20:-20]
    left = [np.std((found - run.refraction_x[0])[inner]) for found in (fitted, nominal)]
    assert left[0] < 0.1 * left[1]
    assert left[0] < 0.1 * np.std(run.refraction_x[0][inner])


def test_bars_along_x_sense_along_y():
    document = beamline("stepping", [rod(300, **turned(90))])
    document["optics"] = [optic | turned(90) for optic in document["optics"]]
    document["detector"] |= {"width": 32, "height": 160}
    found, upright = (retrieve(simulate(each), quantity="all") for each in (document, beamline("stepping")))
    assert "refraction-x" not in found
    np.testing.assert_allclose(found["refraction-y"][0].T, upright["refraction-x"][0], atol=1e-3)
    np.testing.assert_allclose(found["thickness"][0].T, upright["thickness"][0], atol=0.1)


@pytest.mark.parametrize("technique", ["speckle", "single-grid"])
def test_a_mask_may_lie_behind_the_sample(technique):
    document = beamline(technique)
    document["optics"][0]["position"] = {"z": "5 cm"}
    document["optics"][0] |= {"grain_size": "30 um", "material": "Cu"} if technique == "speckle" else {}
    document["simulation"]["supersampling"] = 20
    found = retrieve(simulate(document), quantity="refraction-x")[0, 4:-4, INSIDE].mean(0)
    assert relative_error(found, rod_refraction(centres(160, 5)[INSIDE], 300, delta_of("PMMA", 25))) < 0.02


def test_a_smooth_phase_is_unwrapped_and_a_jump_is_flagged():
    x = centres(200, 0.03)
    phase = np.tile(16 * x * np.exp(-(x**2)), (40, 1))
    sample, reference = curves(phase)
    keywords = {"flats": reference, "method": "stepping", "sensitivity": 2}
    summary = retrieve(sample, output="a.tif", quantity="refraction-x", **keywords)
    np.testing.assert_allclose(phaseline.read("a.tif")[0], phase / 2, atol=0.02)
    assert (summary["unwrapped_pixels"], summary["ambiguous_pixels"]) == (np.sum(np.abs(phase) > np.pi), 0)
    assert np.abs(retrieve(sample, quantity="differential-phase", **keywords)).max() <= np.float32(np.pi)
    phase[:, 190:] = 4
    with pytest.warns(phaseline.PhaselineWarning, match="at 40 pixels .* may be wrapped"):
        retrieve(curves(phase)[0], quantity="refraction-x", **keywords)


def test_lines_are_integrated_from_where_the_beam_is_empty():
    document = beamline(
        "stepping",
        [{"shape": "sphere", "radius": "400 um", "material": "Teflon", "position": {"x": "400 um"}}],
    )
    run = simulate(document)
    with pytest.warns(phaseline.PhaselineWarning, match="the sample reaches the border"):
        retrieve(run)
    found = retrieve(run, anchor="start")[0, 16]
    assert found[-1] == pytest.approx(800, rel=0.05)
    assert np.abs(found[:70]).max() < 1


@pytest.mark.parametrize("sample", [rod(300, position={"x": "300 um"}), rod(600)], ids=["cut", "too wide"])
def test_a_sample_that_hardly_absorbs_is_noticed_at_the_border(sample):
    run = simulate(beamline("stepping", [sample], energy="25 keV"))
    with pytest.warns(phaseline.PhaselineWarning, match="the sample reaches the border"):
        retrieve(run)


@pytest.mark.filterwarnings("ignore:.*may be wrapped")
def test_a_soft_spectrum_is_noticed():
    run = simulate(beamline("stepping", tube=TUBE["tube"]))
    with pytest.warns(phaseline.PhaselineWarning, match="hardens the beam"):
        retrieve(run, quantity="refraction-x")


def crossed(places, degrees=0):
    """A ball behind two-dimensional gratings, with steps that are given in periods of the analyser."""
    document = beamline("stepping", [{"shape": "sphere", "radius": "150 um", "material": "PMMA"}])
    document["detector"] |= {"width": 80, "height": 80}
    for optic, pattern in zip(document["optics"], ("pillars", "mesh"), strict=True):
        optic |= {"pattern": pattern, **turned(degrees)}
    steps = [complex(*place) * 10 / 3 * np.exp(1j * np.radians(degrees)) for place in places]
    positions = [{"x": f"{step.real} um", "y": f"{step.imag} um"} for step in steps]
    document["scan"]["stepping"] = {"optic": "G2", "positions": positions}
    return document


@pytest.mark.parametrize("degrees", [0, 30, 80])
def test_a_raster_of_steps_gives_both_axes(degrees):
    run = simulate(crossed([(i / 5, j / 5) for j in range(5) for i in range(5)], degrees))
    found = retrieve(run, quantity="all")
    x, y = np.meshgrid(centres(80, 5), centres(80, 5))
    inner = np.hypot(x, y) < 110
    for name, place in {"refraction-x": x, "refraction-y": y}.items():
        expected = 2e6 * delta_of("PMMA", 25) * place[inner] / np.sqrt(150**2 - (x**2 + y**2)[inner])
        assert relative_error(found[name][0][inner], expected) < 0.02, name
    assert found["thickness"][0, 40, 40] == pytest.approx(300, rel=0.07)


def test_crossed_gratings_may_be_stepped_along_y_alone():
    document = crossed([(0, j / 9) for j in range(9)])
    assert any("raster" in line for line in phaseline.check(document)["advice"])
    found = retrieve(simulate(document), quantity="refraction-y")[0, 20:60, 40]
    assert relative_error(found, rod_refraction(centres(40, 5), 150, delta_of("PMMA", 25))) < 0.02


@pytest.mark.filterwarnings("ignore:these pixels show the fringes")
def test_a_curve_with_no_one_sensitivity_is_refused():
    resolved = beamline("stepping")
    resolved["detector"] |= {"pixel_size": "0.8 um", "height": 4}
    for document in (resolved, crossed([(i / 5, i / 5) for i in range(5)])):
        assert any("mixes waves" in line for line in phaseline.check(document)["advice"])
        with pytest.raises(phaseline.InputError, match="mixes waves"):
            retrieve(simulate(document))


def test_oblique_bars_give_no_refraction_along_an_axis():
    document = beamline("stepping")
    document["optics"] = [optic | turned(20) for optic in document["optics"]]
    run = simulate(document)
    with pytest.raises(phaseline.InputError, match="from both x and y"):
        retrieve(run, quantity="refraction-x", analyser_period="3.3 um")
    with pytest.warns(phaseline.PhaselineWarning, match="no refraction among the results"):
        retrieve(run, quantity="all")


@pytest.mark.parametrize(
    ("keywords", "words"), [({}, "taken to be even"), ({"positions": [-1.4, -0.9, 0, 0.9, 1.4]}, "lengths")]
)
def test_edge_illumination_doubts_its_positions(keywords, words):
    run = simulate(beamline("edge-illumination"))
    with pytest.warns(phaseline.PhaselineWarning, match=words):
        retrieve(run.projections, flats=run.flats, method="edge-illumination", **keywords)


def honeycomb(shift_x, shift_y):
    y, x = np.mgrid[:128, :128]
    at = (x - shift_x + 1j * (y - shift_y)) * 2 * np.pi / 6
    return 1000 + sum(200 * np.cos((at * np.exp(1j * (0.2 + k * np.pi / 3))).real) for k in range(3))


@pytest.mark.filterwarnings("error::phaseline.PhaselineWarning")
def test_a_grid_warns_of_rims_and_not_of_a_smooth_sample():
    x, y = np.meshgrid(centres(128, 1), centres(128, 1))
    blob = 20 * np.exp(-(x**2 + y**2) / 500)
    geometry = {"distance": "1 m", "pixel_size": "1 um", "delta": 1e-6}
    frame = honeycomb(x * blob / 250, y * blob / 250)
    found = retrieve(frame, flats=honeycomb(0, 0), method="single-grid", **geometry)
    assert relative_error(found.squeeze(), blob) < 0.08
    with pytest.warns(phaseline.PhaselineWarning, match="rims that are finer than the grid"):
        retrieve(simulate(beamline("single-grid")))


def test_an_empty_region_takes_out_the_drift_of_the_optics():
    document = beamline("stepping")
    document["scan"]["stepping"]["drift"] = "10 nm"
    run = simulate(document)
    drifted, levelled = (
        retrieve(run, quantity="refraction-x", **more)[0, :, :8] for more in ({}, {"empty_beam": "0,0,12,32"})
    )
    assert np.abs(drifted).min() > 1
    assert np.abs(levelled).max() < 1e-3


def speckles(shift, positions=6, size=96, coarseness=40):
    """Band-limited, so that any shift of it is exact."""
    fy, fx = np.meshgrid(*[np.fft.fftfreq(size)] * 2, indexing="ij")
    spectra = np.fft.fft2(np.random.default_rng(3).normal(size=(positions, size, size))) * np.exp(
        -coarseness * (fx**2 + fy**2)
    )
    return (
        1000 + 1500 * np.fft.ifft2(spectra * np.exp(-2j * np.pi * (fx * shift[0] + fy * shift[1]))).real
    ).astype(np.float32)


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("shift", [(0.02, -0.3), (1.5, 0.5), (-4.2, 3.1)])
def test_speckle_gives_shift_transmission_and_visibility(shift, precision):
    sample = 0.6 * (1000 + 0.7 * (speckles(shift) - 1000))
    found = retrieve(
        sample,
        flats=speckles((0, 0)),
        method="speckle",
        quantity="all",
        distance="1 m",
        pixel_size="1 um",
        precision=precision,
    )
    inner = {name: image[0, 16:-16, 16:-16] for name, image in found.items()}
    for name, expected in {
        "refraction-x": shift[0],
        "refraction-y": shift[1],
        "intensity": 0.6,
        "visibility": 0.7,
    }.items():
        assert np.sqrt(np.mean((inner[name] - expected) ** 2)) < 0.01, name


def test_the_window_grows_with_the_speckle():
    noise = np.random.default_rng(0).normal(size=(2, 1, 192, 192)) / 2
    sample, flats = noise + [speckles(shift, 1, 192, 700) for shift in ((0.5, 0), (0, 0))]
    found = retrieve(sample, flats=flats, method="speckle", distance="1 m", pixel_size="1 um")
    assert np.sqrt(np.mean((found[0, 24:-24, 24:-24] - 0.5) ** 2)) < 0.05


@pytest.mark.filterwarnings("ignore:little of the")
def test_speckle_that_has_moved_too_far_is_noticed():
    with pytest.warns(phaseline.PhaselineWarning, match="shift lost"):
        retrieve(
            speckles((9, 0)), flats=speckles((0, 0)), method="speckle", distance="1 m", pixel_size="1 um"
        )


def test_a_surface_needs_a_clear_border():
    document = beamline("single-grid", [{"shape": "sphere", "radius": "500 um", "material": "PMMA"}])
    document["detector"] |= {"width": 96, "height": 96}
    with pytest.warns(phaseline.PhaselineWarning, match="the sample reaches the border"):
        retrieve(simulate(document))


def test_speckle_in_another_order_is_noticed():
    with pytest.warns(phaseline.PhaselineWarning, match="the same order"):
        retrieve(speckles((0, 0))[::-1], flats=speckles((0, 0)), method="speckle", quantity="visibility")


@pytest.mark.parametrize("technique", ["stepping", "edge-illumination", "single-grid"])
def test_the_dark_field_is_that_of_the_closed_form(technique):
    document = beamline(technique, [slab("powder", 2)])
    if technique == "edge-illumination":
        document["scan"]["stepping"] = {"optic": "M1", "steps": 11}
    expected = 2000 * powder_scattering(25, 1e6 * phaseline.check(document)["correlation_length_m"])
    found = retrieve(simulate(document), quantity="dark-field")[0, 12:-12, 12:-12]
    assert found.mean() == pytest.approx(expected, rel=0.02)


def test_darks_dead_pixels_and_repeated_flats_are_heeded():
    phase = np.tile(np.sin(centres(64, 0.1)), (48, 1))
    sample, reference = (stack + 100 for stack in curves(phase))
    sample[:, 20, 30] = reference[:, 20, 30] = 100
    found = retrieve(
        np.tile(sample, (2, 1, 1)),
        flats=np.tile(reference, (3, 1, 1)),
        darks=100,
        method="stepping",
        steps=8,
        quantity="all",
    )
    assert found["visibility"].shape == (2, 48, 64)
    np.testing.assert_allclose(found["differential-phase"][1], phase, atol=0.02)
    np.testing.assert_allclose(found["transmission"], 1, atol=2e-3)


def test_a_retriever_takes_series_of_steps():
    phase = np.tile(np.sin(centres(64, 0.1)), (48, 1))
    sample, reference = curves(phase)
    retriever = phaseline.Retriever(method="stepping", flats=reference, quantity="all", device=DEVICE)
    found = retriever(np.concatenate([reference, sample]))
    np.testing.assert_allclose(found["differential-phase"], [0 * phase, phase], atol=1e-3)
    with pytest.raises(phaseline.InputError, match="8 frames at a time"):
        retriever(sample[:5])


def scan_of(technique):
    sample = [rod(150, position={"x": "-200 um"}), rod(130, "powder", position={"x": "200 um"})]
    document = beamline(technique, sample)
    document["detector"]["height"] = 16 if technique == "single-grid" else 8
    document["scan"]["projections"] = 48 if technique == "speckle" else 120
    return document


@pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
@pytest.mark.parametrize("technique", TECHNIQUES)
def test_a_scan_gives_slices_of_mu_delta_and_scattering(technique):
    document = scan_of(technique)
    run = simulate(document)
    slices = {
        quantity: phaseline.reconstruct(run, quantity=quantity, rows="4", axis=79.5, device=DEVICE)[0]
        for quantity in ("mu", "delta", "scattering")
    }
    x, y = np.meshgrid(centres(160, 5), centres(160, 5))
    plain, powder = (
        {name: image[np.hypot(x - at, y) < 75].mean() for name, image in slices.items()} for at in (-200, 200)
    )
    assert plain["delta"] == pytest.approx(delta_of("PMMA", 25), rel=0.05)
    assert plain["mu"] == pytest.approx(
        phaseline.material("PMMA", energy="25 keV")["mu_per_m"] / 100, rel=0.1
    )
    assert powder["scattering"] > 10 * abs(plain["scattering"])
    if technique != "speckle":  # Which has no one correlation length.
        expected = 1e4 * powder_scattering(25, 1e6 * phaseline.check(document)["correlation_length_m"])
        assert powder["scattering"] == pytest.approx(expected, rel=0.1)


@pytest.mark.filterwarnings("ignore:too few angles")
@pytest.mark.parametrize("offset", [-250, 250])
def test_a_half_acquisition_is_integrated_from_its_clear_side(offset):
    document = beamline("stepping")
    document["detector"]["height"] = 4
    document["scan"] |= {"projections": 120, "range": "360 deg", "axis_offset": f"{offset} um"}
    run = simulate(document)
    keywords = {"method": "stepping", "flats": run.flats, "angles": "360 deg", "pixel_size": "5 um"}
    # Delta needs no energy.
    keywords["sensitivity"] = retrieve(run, output="a.tif", quantity="visibility")["sensitivity_rad_per_urad"]
    found = phaseline.reconstruct(
        run.projections, quantity="delta", rows="2", axis=79.5 + offset / 5, device=DEVICE, **keywords
    )[0]
    middle = len(found) // 2
    inner = found[middle - 30 : middle + 30, middle - 30 : middle + 30]
    assert relative_error(inner, delta_of("PMMA", 25)) < 0.03


def test_a_region_within_the_sample_is_noticed():
    with pytest.warns(phaseline.PhaselineWarning, match="wider than"):
        phaseline.reconstruct(
            simulate(scan_of("stepping") | {"sample": [rod(300)]}),
            quantity="delta",
            region="50,0,60,8",
            axis=29.5,
            device=DEVICE,
        )


@pytest.mark.parametrize("form", ["", "--format nxtomo"])
def test_a_stored_scan_finds_its_axis_and_takes_whole_series(form):
    document = scan_of("stepping")
    document["scan"] |= {"axis_offset": "12 um", "range": "360 deg"}
    write_experiment("e.yaml", document)
    succeed(f"simulate e.yaml -o scan {form}")
    summary = succeed("reconstruct scan -o delta.tif --quantity delta --rows 4 --skip-frames 18:27")
    assert summary["axis_px"] == pytest.approx(79.5 + 2.4, abs=0.1)
    assert phaseline.read("delta.tif")[0, 72:88, 35:45].mean() == pytest.approx(
        delta_of("PMMA", 25), rel=0.05
    )
    assert "whole series of 9 steps" in refused("reconstruct scan -o x.tif --skip-frames 20:29")
    assert "whole series of 9 steps" in refused("retrieve scan -o x.tif --frames 1:10")
    for _ in range(2):
        succeed("retrieve scan -o all/ --quantity all --frames 9:27 --overwrite")
    assert sorted(path.name for path in Path("all/visibility").iterdir()) == [
        "visibility_00009.tif",
        "visibility_00018.tif",
    ]
    lost = Path("all/visibility/visibility_00018.tif")
    before = phaseline.read(lost)
    lost.unlink()
    succeed("retrieve scan -o all/ --quantity all --frames 9:27 --resume")
    np.testing.assert_array_equal(phaseline.read(lost), before)
    assert len(list(Path("all/visibility").iterdir())) == 2
    assert "the output must be a folder/" in refused("retrieve scan -o all.tif --quantity all")
    assert "give it the raw scan" in refused("reconstruct all/visibility -o x.tif --method none")


@pytest.mark.parametrize("where", ["projections", "slices"])
def test_validate_spends_the_dose_on_all_steps(where):
    document = beamline("stepping") | {
        "validation": {"dose": "5 Gy", "in": where, "sweep": {"scan.stepping.steps": [5, 10]}}
    }
    document["scan"] |= {"projections": 100, "flats": 100} if where == "slices" else {}
    write_experiment("e.yaml", document)
    succeed("validate e.yaml -o out")
    five, ten = ({key: float(value) for key, value in row.items() if value} for row in rows_of("out"))
    assert five["photons"] == pytest.approx(2 * ten["photons"], rel=1e-3)
    unit, truth = ("um", 600) if where == "projections" else ("per_cm", 0.459)
    assert five[f"rms_noise_{unit}"] == pytest.approx(ten[f"rms_noise_{unit}"], rel=0.2)
    assert ten[f"rmse_{unit}"] < 0.05 * truth


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"method": "stepping", "flats": None}, "needs flats"),
        ({"method": "stepping", "steps": 3}, "no whole number of series of 3"),
        ({"method": "stepping", "steps": 2}, "at least 3 steps"),
        ({"method": "stepping", "periods": 3}, "no stepping curve"),
        ({"method": "stepping", "periods": 4}, "three different places"),
        ({"method": "stepping", "quantity": "refraction-x", "distance": "1 m"}, "analyser_period="),
        ({"method": "stepping", "quantity": "refraction-y", "sensitivity": 1}, "along x only"),
        ({"method": "stepping", "quantity": "phase", "sensitivity": 1, "pixel_size": "1 um"}, "give energy="),
        ({"method": "stepping", "window": 2}, "no effect without the method speckle"),
        ({"method": "stepping", "cross_positions": [k / 8 for k in range(8)]}, "two axes apart"),
        ({"method": "speckle"}, "give distance="),
        ({"method": "speckle", "quantity": "differential-phase"}, "ask for refraction-x"),
        ({"method": "single-grid", "flats": np.random.default_rng(1).poisson(99, (64, 64))}, "no grid"),
        ({"method": "none", "quantity": "visibility"}, "has no quantity visibility"),
    ],
)
def test_what_cannot_be_retrieved_is_refused(keywords, words):
    sample, reference = curves(np.zeros((64, 64)))
    with pytest.raises(phaseline.InputError, match=words):
        retrieve(sample, **{"flats": reference} | keywords)
