"""What a reconstruction finds for itself."""

import numpy as np
import phaseline
import pytest
from phantoms import even, rod, sample, scan, with_noise
from support import DEVICE, ROOT

pytestmark = pytest.mark.filterwarnings("ignore::phaseline.PhaselineWarning")
ANGLES = even(300)


def summary_of(frames, angles, **settings):
    given = {"angles": list(angles), "method": "none", "rows": 0, "size": 8, **settings}
    return phaseline.reconstruct(frames, "out.tif", overwrite=True, device=DEVICE, **given)


def slice_of(frames, angles=ANGLES, **settings):
    given = {"angles": list(angles), "method": "none", **settings}
    return phaseline.reconstruct(frames, device=DEVICE, **given)[0]


def striped(frames, seed):
    """Weak, strong, wide, stuck, dead and flickering pixels, in other places in each row."""
    random = np.random.default_rng(seed)
    frames = frames * (1 + 0.004 * random.standard_normal(frames.shape[1:]))
    for row in frames.transpose(1, 0, 2):
        stuck, dead, flickering, wide, *strong = random.choice(np.arange(10, row.shape[1] - 20), 11, False)
        row[:, strong] *= 1 + random.uniform(0.02, 0.06, 7) * random.choice([-1, 1], 7)
        row[:, wide : wide + random.integers(4, 12)] *= 0.95
        row[:, flickering] *= 1 + 0.08 * random.standard_normal(len(row))
        row[:, stuck], row[:, dead] = 0.45, 0
    return frames.astype(np.float32)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("angles", "width", "extent", "axes"),
    [
        (ANGLES, 200, 170, (90, 110)),
        (even(90), 200, 170, (90, 110)),
        (np.linspace(180, 0, 241), 200, 170, (90, 110)),
        (111.246118 * np.arange(377) % 180, 200, 170, (90, 110)),
        (ANGLES, 120, 200, (50, 70)),
        (even(401, 360), 130, 200, (15, 30)),
    ],
    ids=["even", "coarse", "descending", "golden", "interior", "half acquisition"],
)
def test_the_axis_to_a_tenth_of_a_pixel_through_noise_and_stripes(angles, width, extent, axes, seed):
    axis = np.random.default_rng(seed).uniform(*axes)
    frames = striped(with_noise(scan(sample(extent), angles, width, 8, axis, pitch=4), 2e4, seed), seed)
    found = summary_of(frames, angles)
    assert found["axis_found"]
    assert found["axis_px"] == pytest.approx(axis, abs=0.1)


@pytest.mark.parametrize("angles", [even(240, 360), even(170, 215), even(140)], ids=["full", "short", "half"])
def test_the_axis_of_a_cone(angles):
    frames = with_noise(scan(sample(100), angles, 128, 32, 69.3, source=260), 2e4)
    found = summary_of(frames, angles, source_distance="26 cm", distance="26 cm", pixel_size="2 mm")
    assert (found["axis_found"], found["axis_px"]) == (True, pytest.approx(69.3, abs=0.1))


@pytest.mark.parametrize("bodies", [[rod(50, 0.01)], [rod(50, 0.02), rod(46, -0.02)]], ids=["rod", "tube"])
@pytest.mark.parametrize("angles", [ANGLES, even(240, 360)], ids=["half", "full"])
@pytest.mark.parametrize("rows", [2, 8])
def test_the_axis_of_a_cylinder_that_stands_on_it(bodies, angles, rows):
    frames = with_noise(scan(bodies, angles, 160, rows, 83.7), 2e4)
    assert summary_of(frames, angles)["axis_px"] == pytest.approx(83.7, abs=0.1)


@pytest.mark.parametrize("axis", [8.6, 17.6, 18.0, 35.6, 91.4, 109.4, 118.4])
def test_the_axis_is_not_drawn_to_where_the_overlap_ends(axis):
    angles = even(400, 360)
    frames = scan(sample(180), angles, 128, 2, axis)
    assert summary_of(frames, angles)["axis_px"] == pytest.approx(axis, abs=0.1)


@pytest.mark.parametrize("axis", [2.4, 4.4, 122.4, 124.4])
def test_too_narrow_an_overlap_tells_of_no_axis(axis):
    angles = even(400, 360)
    assert not summary_of(scan(sample(180), angles, 128, 2, axis), angles)["axis_found"]


@pytest.mark.parametrize("seed", range(3))
def test_a_smooth_interior_does_not_draw_the_axis_to_the_middle(seed):
    angles = even(240, 360)
    found = summary_of(with_noise(scan([rod(230, 0.002, 10, 5)], angles, 160, 8, 83.4), 1e4, seed), angles)
    assert not found["axis_found"] or found["axis_px"] == pytest.approx(83.4, abs=0.5)


def test_a_half_turn_is_not_taken_for_a_full_one():
    assert not summary_of(scan(sample(110), ANGLES, 128, 4), 2 * ANGLES)["axis_found"]


@pytest.mark.parametrize("angles", [even(240, 360), even(170, 215)], ids=["full", "short"])
def test_a_cone_that_turns_the_other_way_is_noticed(angles):
    frames = with_noise(scan(sample(100), angles, 128, 16, 65.3, source=260), 2e4)
    cone = {"source_distance": "26 cm", "distance": "26 cm", "pixel_size": "2 mm"}
    with pytest.warns(phaseline.PhaselineWarning, match="give reverse_angles=True"):
        assert not summary_of(frames, -angles, **cone)["axis_found"]
    found = summary_of(frames, -angles, reverse_angles=True, **cone)
    assert (found["axis_found"], found["axis_px"]) == (True, pytest.approx(65.3, abs=0.1))


def test_centroids_give_the_axis_of_less_than_a_half_turn():
    angles = even(200, 150)
    frames = with_noise(scan(sample(130), angles, 160, 2, 83.7), 2e4)
    assert summary_of(frames, angles)["axis_px"] == pytest.approx(83.7, abs=0.2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["blank", "noise", "stripes", "one row repeated"])
def test_an_empty_beam_tells_of_no_axis(kind, seed):
    frames = np.ones((300, 6, 160), np.float32)
    if kind != "blank":
        frames = with_noise(frames, 1e4, seed)
    if kind in ("stripes", "one row repeated"):
        frames = striped(frames, seed)
    if kind == "one row repeated":
        frames[:] = frames[:, :1]
    with pytest.warns(phaseline.PhaselineWarning, match="the axis cannot be found"):
        found = summary_of(frames, ANGLES)
    assert (found["axis_found"], found["axis_px"]) == (False, 79.5)


@pytest.fixture(scope="module")
def exact():
    return scan(sample(230, tall=True), ANGLES, 256, axis=131.2)


@pytest.mark.parametrize("seed", range(8))
def test_stripes_leave_little_more_than_the_noise(exact, seed):
    truth, noisy = slice_of(exact, axis=131.2), with_noise(exact, 2e4, seed)
    noise = rms(slice_of(noisy, axis=131.2) - truth)
    assert rms(slice_of(striped(noisy, seed), axis=131.2) - truth) > 3 * noise
    assert rms(slice_of(striped(noisy, seed), remove_stripes=True) - truth) < 1.15 * noise


def test_stripes_that_grow_as_the_beam_drifts_are_found_like_steady_ones(exact):
    columns = np.arange(256)
    pattern = 0.004 * np.random.default_rng(1).standard_normal(256)
    pattern += sum(0.04 * np.exp(-(((columns - at) / 1.8) ** 2)) for at in (60, 95, 150, 185))

    def left_over(growth):
        """Against the best that steady gains could do."""
        frames = with_noise(exact, 2e4) * np.exp(-growth * pattern)
        best = slice_of(frames * np.exp(pattern), axis=131.2)
        return rms(slice_of(frames, axis=131.2, remove_stripes=True) - best)

    assert left_over(np.linspace(0, 2, len(ANGLES))[:, None, None]) < 1.2 * left_over(1)


def test_a_scan_without_stripes_is_left_alone(exact):
    plain = slice_of(exact)
    assert rms(slice_of(exact, remove_stripes=True) - plain) < 2e-3 * rms(plain)


@pytest.mark.parametrize(
    ("inner", "outer", "mu"), [(0, 3, 0.02), (0, 8, 0.004), (0, 30, 0.002), (56, 60, 0.005)]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_cylinder_on_the_axis_stays(exact, inner, outer, mu, seed):
    cylinder = scan([rod(outer, mu), *([rod(inner, -mu)] if inner else [])], ANGLES, 256, axis=131.2)
    frames = striped(with_noise(exact * cylinder, 2e4, seed), seed)
    added = slice_of(frames, remove_stripes=True) - slice_of(exact, axis=131.2)
    own = slice_of(cylinder, axis=131.2)
    assert (added * own).sum() / (own * own).sum() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("offset", [0.5, 1, 2, 4, 8])
def test_a_capillary_that_is_not_quite_centred_stays(exact, offset):
    tube = scan([rod(60, 0.02, 0, offset), rod(57, -0.02, 0, offset)], ANGLES, 256, axis=131.2)
    frames = with_noise(exact * tube, 2e4)
    plain = slice_of(frames, axis=131.2)
    noise = rms(plain - slice_of(exact * tube, axis=131.2))
    assert rms(slice_of(frames, axis=131.2, remove_stripes=True) - plain) < noise / 3


def test_a_tube_stays_where_a_half_acquisition_sees_only_one_wall():
    angles = even(500, 360)
    body = scan(sample(150, tall=True), angles, 128, axis=20.4)
    tube = scan([rod(90, 0.005), rod(86, -0.005)], angles, 128, axis=20.4)
    added = slice_of(striped(with_noise(body * tube, 2e4), 1), angles, remove_stripes=True)
    added -= slice_of(body, angles, axis=20.4)
    own = slice_of(tube, angles, axis=20.4)
    assert (added * own).sum() / (own * own).sum() == pytest.approx(1, abs=0.1)


def test_stripes_go_before_the_retrieval_can_blur_them():
    frames = with_noise(scan(sample(115), ANGLES, 128, 24), 2e4)
    beam = {"energy": "20 keV", "distance": "10 cm", "pixel_size": "2 um", "delta_beta": 500}
    settings = {**beam, "method": "paganin", "axis": 63.5, "rows": 12}
    clean = slice_of(frames, **settings)
    rings = rms(slice_of(striped(frames, 1), **settings) - clean)
    assert rms(slice_of(striped(frames, 1), remove_stripes=True, **settings) - clean) < rings / 5


def test_the_fringes_of_pores_near_the_axis_are_no_stripes():
    """With many flats there are none to remove, so no voxel may move by more than a tenth of the metal."""
    changes = {"scan.flats": 200, "simulation.supersampling": 3}
    images = phaseline.simulate(ROOT / "configs/tomography.yaml", set=changes, device=DEVICE)
    settings = {"quantity": "fraction", "device": DEVICE}
    plain = phaseline.reconstruct(images, **settings)
    assert np.abs(phaseline.reconstruct(images, remove_stripes=True, **settings) - plain).max() < 0.1
