"""The forward model of in-line imaging as a differentiable function of PyTorch's tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import torch
from torch.autograd.function import once_differentiable

from . import _core
from ._arrays import Host, dtype_of, place_of, stack_shape
from ._keywords import ModelKeywords
from ._operation import Operation
from ._prepared import blank_scans, count_distances
from ._signatures import takes
from ._values import arguments

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["ForwardModel"]


class ForwardModel(Operation[_core.Model]):
    """From an object's projected phase to its flat-corrected images, as the method "nonlinear" has it.

    It covers several distances, a cone beam, a spectrum, and the blur of the source and the detector. The
    object is sampled on the pixels, those of the most magnified image, and goes on beyond the frame as at its
    edge; with padding="none" it is periodic. Gradients come from the model's adjoint, to first order only.

    >>> model = ForwardModel(energy="15 keV", distance=["5 cm", "20 cm"], pixel_size="1 um", material="PMMA")
    >>> thickness = torch.zeros(8, 64, 64, requires_grad=True)
    >>> images = model(thickness=thickness)
    >>> images.shape
    torch.Size([2, 8, 64, 64])
    >>> images.sum().backward()
    """

    @takes(ModelKeywords)
    def __init__(self, **keywords: Unpack[ModelKeywords]) -> None:
        super().__init__(keywords)

    def __call__(
        self,
        phase: torch.Tensor | None = None,
        attenuation: torch.Tensor | None = None,
        *,
        thickness: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The images of (..., rows, columns); with several distances, they have one more axis in front.

        The wave behind the object is exp(i phase - attenuation / 2), so matter has a negative `phase`.
        Without `attenuation`, that follows from δ/β. `thickness`, in µm of the material, stands for both.
        """
        for given in (phase, attenuation, thickness):
            if not isinstance(given, torch.Tensor | None):
                raise TypeError(f"expected a tensor, not {type(given).__name__}; torch.tensor() makes one")
        if thickness is not None and phase is None and attenuation is None:
            phase = thickness * self._phase_per_um(thickness)
        elif phase is None or thickness is not None:
            raise TypeError("give `phase`, with or without `attenuation`, or else `thickness`")
        images: torch.Tensor = _Forward.apply(self, _maps_of(phase, attenuation))
        return images.movedim(-3, 0) if images.shape[-3] > 1 else images.squeeze(-3)

    def adjoint(
        self, weights: torch.Tensor, phase: torch.Tensor, attenuation: torch.Tensor | None = None
    ) -> torch.Tensor | tuple[torch.Tensor, ...]:
        """The gradient of Σ weights · images with respect to the phase, and to any attenuation."""
        inputs = [one.detach().requires_grad_() for one in (phase, attenuation) if one is not None]
        with torch.enable_grad():
            gradients = torch.autograd.grad(self(*inputs), inputs, weights)
        return gradients[0] if attenuation is None else gradients

    def _phase_per_um(self, thickness: torch.Tensor) -> float:
        with self._alone():
            factor = self._prepare(_maps_of(thickness.detach(), None)).phase_per_um
        if factor is None:
            raise _core.InputError("a thickness needs a `material`, or `delta`; delta_beta alone fixes none")
        return factor

    def _prepare(self, maps: torch.Tensor) -> _core.Model:
        gpu = place_of(maps.detach()).gpu
        count, height, width = maps.shape[-3:]
        wanted = (gpu, count, height, width, maps.dtype)
        if wanted not in self._prepared:
            own = {
                "method": "nonlinear",
                "free_absorption": count == 2,
                "precision": "double" if maps.dtype == torch.float64 else "single",
            }
            keywords = self._keywords | own | blank_scans(count_distances(self._keywords), height, width)
            self._prepared.clear()
            self._prepared[wanted] = _core.Model(arguments(keywords, gpu), self._progress)
        return self._prepared[wanted]

    def _run(self, maps: torch.Tensor, weights: torch.Tensor | None = None) -> torch.Tensor:
        """The images, with the distances where the maps' axis was; or with weights, the gradient."""
        with self._alone():
            prepared = self._prepare(maps)
            shape = (*maps.shape[:-3], prepared.distances, *maps.shape[-2:])
            result = maps.new_empty(shape if weights is None else maps.shape)
            place: Host = place_of(result)
            arrays = [place.adopt(one, dtype_of(maps)) for one in (maps, weights, result) if one is not None]
            lent = [place.lend(array, prepared.stream) for array in arrays]
            (prepared.run if weights is None else prepared.adjoint)(*lent)
            place.hand_back(prepared)
        return result


def _maps_of(phase: torch.Tensor, attenuation: torch.Tensor | None) -> torch.Tensor:
    """The library's wave is exp(-b - i p), for maps p and b."""
    stack_shape(phase.shape)
    if phase.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"expected a tensor of float32 or float64, not of {dtype_of(phase)}")
    if attenuation is None:
        return -phase.unsqueeze(-3)
    return torch.stack([-phase, attenuation.to(phase.dtype).expand_as(phase) / 2], -3)


class _Forward(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, model: ForwardModel, maps: torch.Tensor) -> torch.Tensor:
        context.model = model
        context.save_for_backward(maps)
        return model._run(maps)

    @staticmethod
    @once_differentiable
    def backward(context: Any, weights: torch.Tensor) -> tuple[None, torch.Tensor]:
        (maps,) = context.saved_tensors
        return None, context.model._run(maps, weights)
