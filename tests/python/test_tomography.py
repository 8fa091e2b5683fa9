"""Slices against closed forms, scikit-image and the simulator's own volume."""

import warnings

import numpy as np
import phaseline
import pytest
from phantoms import even, level_error, rod, sample, scan, volume
from scipy import ndimage
from skimage.transform import iradon
from support import DEVICE, succeed, write_experiment

pytestmark = pytest.mark.filterwarnings("error::phaseline.PhaselineWarning")
GOLDEN = 180 * (np.sqrt(5) - 1) / 2


def slices_of(frames, angles, **settings):
    return phaseline.reconstruct(frames, angles=list(angles), method="none", device=DEVICE, **settings)


def cone_of(source):
    """With pixels of 1 cm at the axis, μ in 1/cm is μ for each pixel."""
    return {"source_distance": f"{source} cm", "distance": f"{2 * source} cm", "pixel_size": "3 cm"}


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def within(radius, size):
    line = np.arange(size) - (size - 1) / 2
    return np.hypot(line, line[:, None]) < radius


@pytest.mark.parametrize(
    "angles",
    [
        even(200),
        even(200, start=-37),
        even(200, -180, 90),
        np.linspace(0, 180, 201),
        np.linspace(0, 360, 301),
        even(301, 360),
        even(300, 270),
        GOLDEN * np.arange(233),
        np.concatenate([even(300, 60), even(130, 120, 60)]),
        np.random.default_rng(1).uniform(0, 180, 900),
        np.repeat(even(150), 3),
        np.delete(even(200), [50, 51]),
    ],
    ids=[
        "half",
        "late",
        "descending",
        "repeated_end",
        "full",
        "odd",
        "three_quarters",
        "golden",
        "uneven",
        "random",
        "thrice",
        "dropped",
    ],
)
def test_any_list_of_angles_gives_the_sample(angles):
    bodies = sample(128, tall=True)
    found = slices_of(scan(bodies, angles, 128, axis=65.8), angles, filter="shepp-logan")
    assert level_error(found, volume(bodies, 128)) < 0.015


@pytest.mark.parametrize("name", ["ramp", "shepp-logan", "cosine", "hann"])
def test_the_filters_are_those_of_scikit_image(name):
    angles = even(200)
    frames = scan(sample(129, tall=True), angles, 129)
    theirs = iradon(-np.log(frames[:, 0].T), angles, filter_name=name, interpolation="cubic")
    ours = slices_of(frames, angles, axis=64, filter=name)[0]
    assert rms((ours - theirs)[within(60, 129)]) < (0.02 if name == "ramp" else 0.012) * rms(theirs)


@pytest.mark.parametrize(
    ("width", "size"), [(100, 100), (101, 64), (100, 257), (700, 601), (2100, 48), (4500, 64), (3400, 3400)]
)
def test_both_methods_give_the_closed_form_for_gaussians(width, size):
    """The widest take transforms in several parts."""
    angles, axis, side = even(120), width / 2 - 1.2, min(width, size)
    theta, line = np.radians(angles)[:, None], np.arange(size) - (size - 1) / 2
    sinograms, truth = np.zeros((120, 3, width)), np.zeros((3, size, size))
    for row, (x, y, sigma) in enumerate(
        side * np.array([(0.2, 0.1, 0.04), (-0.1, 0.25, 0.05), (0, -0.3, 0.04)])
    ):
        across = np.arange(width) - axis - x * np.cos(theta) - y * np.sin(theta)
        sinograms[:, row] = np.exp(-(across**2) / (2 * sigma**2))
        peak = 1 / (np.sqrt(2 * np.pi) * sigma)
        truth[row] = peak * np.exp(-((line - x) ** 2 + (line[:, None] + y) ** 2) / (2 * sigma**2))
    for direct in (False, True) if size < 1000 else (False,):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "too few angles")
            found = slices_of(np.exp(-sinograms), angles, axis=axis, size=size, direct=direct)
        assert np.abs(found - truth)[:, within(0.48 * side, size)].max() < 1e-3 * truth.max()
        assert not found[:, ~within(width / 2 + 1, size)].any()


def test_both_methods_agree_on_sharp_edges():
    angles = GOLDEN * np.arange(233)
    frames = scan(sample(150), angles, 160, 19, 77.3, pitch=4)
    fourier, direct = (slices_of(frames, angles, axis=77.3, direct=way) for way in (False, True))
    assert rms(fourier - direct) < 5e-3 * rms(direct)


@pytest.mark.parametrize("axis", [14.3, 81.6])
def test_a_half_acquisition_is_recognised(axis):
    angles, bodies = even(400, 360), sample(160, tall=True)
    found = slices_of(scan(bodies, angles, 96, axis=axis), angles, filter="shepp-logan")
    assert found.shape[1] == 96 + 2 * round(abs(axis - 47.5))
    assert level_error(found, volume(bodies, found.shape[1])) < 0.015


@pytest.mark.parametrize("source", [None, 400])
def test_a_half_acquisition_may_have_a_gap(source):
    def gapped(width, span):
        bodies, angles = sample(width, tall=True), even(span, span, 20)
        frames = scan(bodies, angles, 128, axis=97.4, source=source)
        with pytest.warns(phaseline.PhaselineWarning, match="a half acquisition needs a full turn"):
            found = slices_of(
                frames, angles, axis=97.4, filter="cosine", **(cone_of(source) if source else {})
            )
        return found, volume(bodies, 196)

    # Within the overlap, every ray is still measured once.
    assert level_error(*gapped(60, 280)) < 0.02
    found, truth = gapped(170, 355)
    assert found[truth > 0].mean() == pytest.approx(truth[truth > 0].mean(), rel=0.01)


@pytest.mark.parametrize("radius", [70, 100, 190])
def test_a_sample_wider_than_the_field_has_no_bright_rim(radius):
    angles = even(200)
    with pytest.warns(phaseline.PhaselineWarning, match="wider than the field"):
        found = slices_of(scan([rod(radius, 0.003), rod(8, 0.003, 20, 25)], angles, 128), angles)[0]
    middle = found[within(10, 128)].mean()
    assert found[within(64, 128) & ~within(56, 128)].max() < 1.05 * middle
    assert middle == pytest.approx(0.003, rel=0.25)
    assert found[36:41, 81:86].mean() - found[87:92, 42:47].mean() == pytest.approx(0.003, rel=0.03)


@pytest.mark.parametrize(
    ("angles", "width", "axis"),
    [
        (even(240, 360), 96, 47.5),
        (even(240, -360), 104, 56.2),
        (even(160, 210, 30), 96, 47.5),
        (even(160, -215), 104, 47.7),
        (even(300, 360), 64, 13.4),
    ],
    ids=["full", "offset", "short", "short and offset", "half acquisition"],
)
def test_a_cone(angles, width, axis):
    bodies = sample(90)
    frames = scan(bodies, angles, width, 64, axis, source=260)
    found = slices_of(frames, angles, **cone_of(260), filter="shepp-logan", size=96)
    truth = volume(bodies, 96, 64)
    assert level_error(found, truth) < 0.025
    assert level_error(found[28:36], truth[28:36]) < 0.012


def test_a_wide_fan_with_an_offset_axis_is_exact_for_rods():
    angles, bodies = even(400, 360), sample(100, tall=True)
    frames = scan(bodies, angles, 128, 9, 73.5, source=130, pitch=2)
    settings = {**cone_of(130), "pixel_size": "3cm,6cm", "axis": 73.5, "filter": "shepp-logan"}
    assert level_error(slices_of(frames, angles, **settings), volume(bodies, 128, 9)) < 0.01


@pytest.mark.parametrize("source", [None, 400])
def test_laminography_puts_beads_where_they_are(source):
    centres = [(20, 6, -10), (-15, -8, 22), (3, 0, 5)]
    angles = even(240, 360)
    frames = scan(
        [(np.array(c), np.full(3, 5.0), 0.02) for c in centres], angles, 97, 65, 50.3, source, tilt=25
    )
    found = slices_of(frames, angles, tilt="25 deg", **(cone_of(source) if source else {}))
    for x, y, z in centres:
        around = found[32 + y - 7 :, 48 - z - 7 :, 48 + x - 7 :][:15, :15, :15]
        assert np.argwhere(around > 0.009).mean(axis=0) == pytest.approx(7, abs=0.1)
        # A ball's middle has the share of all directions that lies outside the missing cone.
        assert around[6:9, 6:9, 6:9].mean() == pytest.approx(0.02 * np.cos(np.radians(25)), rel=0.03)


def test_a_leaning_axis_is_reported_and_undone():
    angles, bodies = even(240), sample(128)
    bodies += [rod(3, 0.02, 30, 45), rod(4, 0.02, -48, 20)]
    frames = scan(bodies, angles, 128, 96, 62.2, lean=1.5)
    with pytest.warns(phaseline.PhaselineWarning, match=r"axis_tilt='1\.[45]\d*deg'"):
        leaning = phaseline.reconstruct(frames, "a.tif", angles=list(angles), method="none", device=DEVICE)
    assert (leaning["axis_px"], leaning["axis_tilt_deg"]) == pytest.approx((62.2, 1.5), abs=0.06)
    upright = slices_of(scan(bodies, angles, 128, 96, 62.2), angles)[4:-4]
    undone = slices_of(frames, angles, axis_tilt="1.5 deg")[4:-4]
    # The phantom's rows are single rays, so their finest detail is aliased, differently in each scan.
    before, after = (ndimage.gaussian_filter(a - upright, 1) for a in (phaseline.read("a.tif")[4:-4], undone))
    assert rms(after) < rms(before) / 5


@pytest.mark.parametrize(
    ("angles", "settings", "words"),
    [
        (even(150, 140), {}, "cover 140 deg, less than a half turn"),
        (even(40), {}, "too few angles"),
        (even(150), cone_of(200), "a half turn plus its fan, 206.7 deg"),
        (even(150, 270), {"tilt": "20 deg"}, "laminography needs a full turn"),
    ],
)
def test_angles_that_do_not_suffice_get_a_warning(angles, settings, words):
    with pytest.warns(phaseline.PhaselineWarning, match=words):
        slices_of(scan(sample(90, tall=True), angles, 96, 2), angles, axis=47.5, **settings)


@pytest.mark.parametrize(
    ("source", "detector", "turn"),
    [
        ({}, {"pixel_size": "2 um"}, {"axis_offset": "5.3 um"}),
        ({"distance": "0.8 mm"}, {"pixel_size": "20 um", "distance": "7.2 mm"}, {"range": "360 deg"}),
        ({}, {"pixel_size": "2 um", "width": 56}, {"range": "360 deg", "axis_offset": "-36 um"}),
    ],
    ids=["parallel", "cone", "half acquisition"],
)
def test_a_noisy_phase_contrast_scan_comes_back_at_its_delta(source, detector, turn):
    bodies = [
        {"shape": "sphere", "radius": "34 um", "position": ["-36 um", "4 um", "18 um"]},
        {"shape": "box", "size": ["50 um", "44 um", "30 um"], "position": ["34 um", "-12 um", "-30 um"]},
        {"shape": "sphere", "radius": "16 um", "position": ["40 um", "20 um", "42 um"]},
    ]
    write_experiment(
        "scan.yaml",
        {
            "source": {"energy": "12 keV", **source},
            "sample": [{**body, "material": "Al"} for body in bodies],
            "detector": {"distance": "1 cm", "width": 96, "height": 56, "photons": 1e5, **detector},
            "scan": {"projections": 200, "flats": 20, **turn},
            "simulation": {"supersampling": 4},
        },
    )
    succeed("simulate scan.yaml -o scan --save volume")
    summary = succeed("reconstruct scan -o delta.tif --quantity delta")
    assert summary["warnings"] == []
    assert summary["voxel_size_m"] == pytest.approx([2e-6] * 3)
    assert summary["geometry"] == ("cone" if source else "parallel")
    truth, found = phaseline.read("scan/volume/delta"), phaseline.read("delta.tif")
    assert level_error(found, np.where(truth > 0.999 * truth.max(), truth.max(), 0)) < 0.03

    aluminium = phaseline.material("Al", energy="12 keV")
    mu = phaseline.reconstruct("scan", device=DEVICE)
    assert truth.max() == pytest.approx(aluminium["delta"], rel=1e-4)
    assert phaseline.read("scan/volume/mu").max() == pytest.approx(aluminium["mu_per_m"] / 100, rel=1e-4)
    assert mu / (aluminium["mu_per_m"] / 100) == pytest.approx(found / aluminium["delta"], abs=1e-3)
    share = phaseline.reconstruct("scan", quantity="fraction", device=DEVICE)
    assert share == pytest.approx(found / aluminium["delta"], abs=1e-3)
