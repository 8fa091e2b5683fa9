"""Phase stepping with what real interferometers do to it."""

import numpy as np
import phaseline
import pytest
from support import DEVICE

Y, X = np.mgrid[:97, :131].astype(float)
BLOB = np.exp(-((X - 65) ** 2 + (Y - 48) ** 2) / 450)
TRUTH = {
    "transmission": 1 - 0.4 * BLOB,
    "visibility": 1 - 0.3 * BLOB,
    "differential-phase": -0.1 * (X - 65) * BLOB,
}
# With a sensitivity of 1 and pixels of 1 um, for a delta of 1e-6.
THICKNESS = -22.5 * BLOB
INTEGRATE = {"quantity": "thickness", "sensitivity": 1, "pixel_size": "1 um", "delta": 1e-6}


def stacks(steps=8, fringes=3, second=0, errors=0, jitter=0, drifts=(0, 0)):
    """The sample's and the reference's, with no noise."""
    rng = np.random.default_rng(steps)

    def stack(transmission, visibility, phase):
        off, flux = (rng.normal(size=(steps, 1, 1)) * spread for spread in (errors, jitter))
        places = 2 * np.pi * np.arange(steps)[:, None, None] / steps + off - off.mean()
        at = places + 2 * np.pi * fringes * (X / 131 + Y / 500) + phase
        curve = 1 + 0.3 * (visibility * np.cos(at) + second * visibility**4 * np.cos(2 * at))
        return (1000 * (1 + flux - flux.mean()) * transmission * curve).astype(np.float32)

    transmission, visibility, phase = TRUTH.values()
    return stack(transmission, visibility, phase + drifts[0]), stack(1, 1, drifts[1])


def retrieve(sample, flats, **keywords):
    return phaseline.retrieve(sample, flats=flats, method="stepping", device=DEVICE, **keywords)


def worst_error(found):
    return max(np.sqrt(np.mean((found[name][0] - TRUTH[name]) ** 2)) for name in TRUTH)


@pytest.mark.parametrize(
    "faults", [{"second": 0.1}, {"second": 0.3, "steps": 12}, {"second": 0.1, "steps": 5}, {"fringes": 0.7}]
)
def test_exact_steps_are_left_alone(faults):
    assert worst_error(retrieve(*stacks(**faults), quantity="all")) < 0.002


@pytest.mark.parametrize("faults", [{"steps": 3}, {"steps": 4}, {"steps": 5}, {"steps": 9, "second": 0.2}])
def test_errors_are_found_with_few_steps_and_with_overtones(faults):
    sample, flats = stacks(errors=0.1, jitter=0.02, **faults)
    assert worst_error(retrieve(sample, flats, quantity="all", fit_steps=False)) > 0.04
    assert worst_error(retrieve(sample, flats, quantity="all")) < 0.01


@pytest.mark.parametrize("share", [0.6, 0.2, 0.01])
def test_a_frame_may_lose_most_of_its_light(share):
    sample, flats = stacks(errors=0.05)
    sample[3] *= share
    assert worst_error(retrieve(sample, flats, quantity="all")) < 0.01


def test_a_blank_flat_is_named_and_its_repeats_stand_in():
    sample, flats = stacks(fringes=0)
    flats = np.tile(flats, (2, 1, 1))
    flats[10] = 0
    with pytest.warns(phaseline.PhaselineWarning, match="10.* has no light"):
        assert worst_error(retrieve(sample, flats, steps=8, quantity="all")) < 1e-4


def test_flats_that_drift_between_their_repeats_are_noticed():
    flats = np.concatenate([stacks(drifts=(0, drift))[1] for drift in (-0.5, 0, 0.5)])
    with pytest.warns(phaseline.PhaselineWarning, match="stronger than in the flats"):
        retrieve(stacks()[0], flats, steps=8, quantity="visibility")
    assert worst_error(retrieve(stacks()[0], flats, steps=8, quantity="all", empty_beam="0,0,8,97")) < 0.003


@pytest.mark.parametrize("drift", [0, 3, np.pi])
def test_the_optics_may_drift_by_half_a_period(drift):
    found = retrieve(*stacks(drifts=(drift, 0)), **INTEGRATE)
    np.testing.assert_allclose(found[0], THICKNESS, atol=0.1)


@pytest.mark.parametrize("counts", [2, 1000], ids=["slits", "the gratings' edge"])
def test_lines_are_integrated_only_where_there_is_a_pattern(counts):
    sample, flats = stacks(drifts=(0.5, 0))
    for stack in (sample, flats):
        stack[:, :, :12] = counts + np.random.default_rng(int(stack.sum())).normal(size=(8, 97, 12))
    np.testing.assert_allclose(retrieve(sample, flats, **INTEGRATE)[0], THICKNESS, atol=0.2)
