"""What `simulate` gives, and how it goes into a retrieval."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Host
from ._lent import Lent, lend, lend_copy
from ._results import Meaning, Result, draw, with_meaning
from ._settings import Experiment


@dataclass(frozen=True)
class Simulation:
    """Stacks of (frames, rows, columns); with several distances, each has one more axis in front.

    It has `projections`, `flats` and `darks`; `truth`, with each material's thickness in µm; `experiment`, as
    YAML with every default filled in; `summary`; and for a stage that wobbles its `shifts`, as (frames, 2) in
    µm along x and y.
    """

    projections: Result = field(repr=False)
    flats: Result | None = field(repr=False)
    darks: Result | None = field(repr=False)
    truth: dict[str, Result] = field(repr=False)
    experiment: str = field(repr=False)
    summary: dict[str, Any]
    shifts: NDArray[Any] | None = field(default=None, repr=False)
    #: What a µm of each material adds to the projected quantities, for each distance.
    _per_um: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    #: At the sample, along x and y, for each distance.
    _pixel_um: NDArray[Any] = field(default_factory=lambda: np.ones((1, 2)), repr=False)
    #: Those that `experiment` names in place of files.
    _arrays: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def settings(self) -> Experiment:
        """`experiment` as an object, with any arrays in their places."""
        return Experiment.from_dict(document_of(self))

    @property
    def phase(self) -> Result:
        """The sample's projected phase in radians, at the beam's mean energy."""
        return _described(self._projected("phase"), "phase", "rad", self._pixel_um)

    @property
    def attenuation(self) -> Result:
        """Likewise its projected μ, which is -ln of the transmission in contact."""
        return _described(self._projected("attenuation"), "attenuation", "", self._pixel_um)

    @property
    def refraction_x(self) -> Result:
        """How far the sample turns the rays along x, in µrad, at the pattern's effective energy."""
        return _described(self._refraction(0), "refraction-x", "urad", self._pixel_um)

    @property
    def refraction_y(self) -> Result:
        """Likewise along y."""
        return _described(self._refraction(1), "refraction-y", "urad", self._pixel_um)

    @property
    def visibility(self) -> Result:
        """The share of that pattern's visibility that the sample's microstructure leaves."""
        return _described(np.exp(-self._projected("dark_field")), "visibility", "", self._pixel_um)

    def _refraction(self, axis: int) -> NDArray[Any]:
        path = self._projected("refraction")
        if path.shape[-1 - axis] == 1:
            return np.zeros_like(path)
        slope: NDArray[Any] = np.gradient(path, axis=-1 - axis)
        slope /= self._pixel_um[:, axis].reshape(-1, *[1] * (path.ndim - 1))
        return slope

    def _projected(self, quantity: str) -> NDArray[Any]:
        total = np.zeros(self.projections.shape, self.projections.dtype)
        for thickness, weights in zip(self.truth.values(), self._per_um[quantity].T, strict=True):
            total += thickness * weights.reshape(-1, *[1] * (total.ndim - 1))
        return total

    def _repr_png_(self) -> bytes:
        """The first frame at the first distance, beside the thickness of the first material."""
        quantity = getattr(self.projections, "quantity", "")
        shown = [
            (self.projections, quantity, ""),
            *((stack, name, "um") for name, stack in self.truth.items()),
        ]
        first = (0,) * (self.projections.ndim - 2)
        return draw(
            [_described(stack[first], name, unit, self._pixel_um[:1]) for stack, name, unit in shown[:2]]
        )


def _described(stack: NDArray[Any], quantity: str, unit: str, pixel_um: NDArray[Any]) -> Result:
    """The distances of a cone beam have no one pixel size."""
    is_one = bool((pixel_um == pixel_um[0]).all())
    return with_meaning(stack, Meaning(quantity, unit, pixel_um[0, ::-1].tolist() if is_one else ()))


class NamedArrays(dict[str, Any]):
    """Lends the arrays of an experiment, and keeps them by the names that its YAML then has."""

    def lend(self, array: Any, key: str) -> Lent:
        # A retrieval reads the tables and frames again. A volume need only outlive its file.
        lent = lend_copy(array, key) if len(array.shape) == 2 else lend(Host().adopt(array), key)
        lent.name += f" ({len(self) + 1})" if lent.name in self else ""
        self[lent.name] = lent.array
        return lent


def simulation_from(
    summary: dict[str, Any],
    details: Mapping[str, Any],
    images: list[tuple[str, NDArray[Any]]],
    arrays: NamedArrays,
) -> Simulation:
    pixel_um = np.array(details["pixel_um"])
    level = "counts" if "photons" in summary else "intensity"
    stacks, truth = {}, {}
    for name in dict(images):
        distances = [image for other, image in images if other == name]
        stack = distances[0] if len(distances) == 1 else np.stack(distances)
        if name.startswith("truth/"):
            truth[name.removeprefix("truth/")] = _described(stack, "thickness", "um", pixel_um)
        else:
            stacks[name] = _described(stack, level, "", pixel_um)
    wobble = np.array(details["shifts_um"])
    projected = ("phase", "attenuation", "refraction", "dark_field")
    return Simulation(
        projections=stacks["projections"],
        flats=stacks.get("flats"),
        darks=stacks.get("darks"),
        truth=truth,
        experiment=details["experiment"],
        summary=summary,
        shifts=None if wobble.size == 0 else wobble[0] if len(wobble) == 1 else wobble,
        _per_um={quantity: np.array(details[f"{quantity}_per_um"]) for quantity in projected},
        _pixel_um=pixel_um,
        _arrays=dict(arrays),
    )


def document_of(simulation: Simulation) -> Any:
    def with_arrays(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: with_arrays(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [with_arrays(entry) for entry in value]
        return simulation._arrays.get(value, value)

    return with_arrays(_core.parse_yaml(simulation.experiment))


def scans_of(simulation: Simulation, keys: list[str]) -> list[dict[str, Lent]]:
    """For each distance, those of the named stacks that it has."""
    stacks = {key: getattr(simulation, key) for key in keys if getattr(simulation, key) is not None}
    if simulation.projections.ndim < 4:
        return [{key: lend(stack, key) for key, stack in stacks.items()}]
    return [
        {key: lend(stack[i], key) for key, stack in stacks.items()}
        for i in range(len(simulation.projections))
    ]
