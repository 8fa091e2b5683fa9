"""The forward model against PyTorch's own FFT and gradients, and against the simulator."""

import doctest
import pickle

import numpy as np
import phaseline
import pytest
from support import DEVICE, experiment

torch = pytest.importorskip("torch")
from phaseline.torch import ForwardModel  # noqa: E402

BEAM = {"energy": "15 keV", "pixel_size": "1 um", "device": DEVICE}
WAVELENGTH_UM = 1.239841984e-3 / 15


def random(*shape, seed=1, dtype=torch.float64):
    values = np.random.default_rng(seed).uniform(-1, 0, shape)
    return torch.tensor(values, dtype=dtype, device=DEVICE, requires_grad=True)


def plain_model(phase, attenuation, distances_um):
    fy, fx = (torch.fft.fftfreq(size, dtype=torch.float64, device=DEVICE) for size in phase.shape[-2:])
    spectrum = torch.fft.fft2(torch.exp(1j * phase - attenuation / 2))
    chirp = -1j * np.pi * WAVELENGTH_UM * (fx**2 + fy[:, None] ** 2)
    return torch.stack([torch.fft.ifft2(spectrum * torch.exp(chirp * z)).abs() ** 2 for z in distances_um])


@pytest.mark.parametrize(
    ("shape", "dtype", "tolerance"),
    [((3, 2, 21, 30), torch.float64, 1e-9), ((256, 320), torch.float32, 2e-5)],
)
def test_values_and_gradients_are_those_of_a_plain_model(shape, dtype, tolerance):
    model = ForwardModel(distance=["5 cm", "20 cm"], delta_beta=40, padding="none", **BEAM)
    phase, log_transmission = random(*shape, dtype=dtype), random(*shape, seed=2, dtype=dtype)
    weights = random(2, *shape, seed=3, dtype=dtype).detach()
    for inputs, attenuation in (((phase,), -phase / 20), ((phase, -log_transmission), -log_transmission)):
        found, expected = model(*inputs), plain_model(phase.double(), attenuation.double(), [5e4, 2e5])
        leaves = (phase, log_transmission)[: len(inputs)]
        gradients = [torch.autograd.grad((images * weights).sum(), leaves) for images in (found, expected)]
        assert found.dtype == dtype and found.device == phase.device
        for ours, theirs in zip((found, *gradients[0]), (expected, *gradients[1]), strict=True):
            assert (ours - theirs).norm() < tolerance * theirs.norm()
    assert torch.equal(model.adjoint(weights, phase), torch.autograd.grad(model(phase), phase, weights)[0])


def test_the_gradient_holds_with_a_cone_a_spectrum_a_blur_and_a_margin():
    model = ForwardModel(
        **{**BEAM, "energy": None},
        spectrum=np.array([[12, 1], [18, 2.0]]),
        energy_unit="keV",
        distance=["5 cm", "4 cm"],
        source_distance=["4 cm", "5 cm"],
        psf_fwhm="1.5 px",
        material="Al",
    )
    assert torch.autograd.gradcheck(
        lambda thickness: model(thickness=-thickness), [random(6, 8)], nondet_tol=1e-12
    )
    assert torch.autograd.gradcheck(model, [random(6, 8), random(6, 8, seed=2)], nondet_tol=1e-12)


def test_it_gives_the_simulators_image_and_a_fit_finds_the_thickness():
    """A hill is smooth, so the pixels sample it well. It leaves the frame at its top."""
    y, x = np.mgrid[-199.5:200, -199.5:200] / 2
    hill = 8 * np.exp(-((x / 12) ** 2) - (np.maximum(y, 0) / 12) ** 2)
    body = {"shape": "thickness_map", "file": hill, "unit": "um", "pixel_size": "0.5 um", "material": "Cu"}
    images = phaseline.simulate(
        experiment([body], distance=["2 cm", "10 cm"], psf_fwhm="2 px"), device=DEVICE
    )
    measured, truth = (
        torch.tensor(stack, device=DEVICE) for stack in (images.projections, images.truth["Cu"][0])
    )
    model = ForwardModel(distance=["2 cm", "10 cm"], psf_fwhm="2 px", material="Cu", **BEAM)
    assert (model(thickness=truth) - measured).abs().max() < 0.01 * (measured - 1).abs().max()

    # From zero, a phase of 4.6 rad would slip by a turn.
    thickness = (-measured[0].log() / images.attenuation.max() * 8).requires_grad_()
    assert (thickness - truth).norm() > 0.01 * truth.norm()
    optimiser = torch.optim.LBFGS(
        [thickness], max_iter=300, line_search_fn="strong_wolfe", tolerance_change=0
    )

    def misfit():
        optimiser.zero_grad()
        loss = 1e4 * ((model(thickness=thickness) - measured) ** 2).sum()
        loss.backward()
        return loss

    optimiser.step(misfit)
    assert (thickness - truth).norm() < 0.001 * truth.norm()
    assert torch.equal(pickle.loads(pickle.dumps(model))(thickness=truth), model(thickness=truth))


def test_what_it_cannot_know_is_refused():
    phase = random(8, 8)
    with pytest.raises(phaseline.InputError, match="material='PMMA'"):
        ForwardModel(distance="1 cm", **BEAM)(phase)
    with pytest.raises(phaseline.InputError, match="a thickness needs"):
        ForwardModel(distance="1 cm", delta_beta=100, **BEAM)(thickness=phase)
    with pytest.raises(TypeError, match="float16"):
        ForwardModel(distance="1 cm", delta_beta=100, **BEAM)(phase.half())
    assert ForwardModel(fresnel_number=0.01, device=DEVICE)(phase, -phase).shape == (8, 8)


def test_its_example_runs():
    examples = doctest.testmod(phaseline.torch)
    assert examples.attempted > 0 and examples.failed == 0
