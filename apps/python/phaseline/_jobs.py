"""The commands. Each takes `device`, `precision`, `threads`, `overwrite`, `resume`, and `set` with a dict of
dotted keys. With an `output` it writes what the command does, and returns what `--json` prints."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._arrays import Array, is_array, place_of
from ._keywords import (
    CheckKeywords,
    FilterKeywords,
    InfoKeywords,
    MaterialKeywords,
    ReconstructKeywords,
    RetrieveKeywords,
    SimulateKeywords,
    SpectrumKeywords,
    TuneKeywords,
    ValidateKeywords,
)
from ._prepared import Filter, Retriever
from ._values import Experiment, Path, Step, arguments, names_of, steps_of, takes, type_name, with_scans

if TYPE_CHECKING:
    from typing_extensions import Unpack

Summary: TypeAlias = dict[str, Any]
#: The summary, the details, and the images by their names.
_Answer: TypeAlias = tuple[Summary, Summary, list[tuple[str, NDArray[Any]]]]


@dataclass(frozen=True)
class Simulation:
    """Stacks of (frames, rows, columns); with several distances, each has one more axis in front."""

    projections: NDArray[Any] = field(repr=False)
    flats: NDArray[Any] | None = field(repr=False)
    darks: NDArray[Any] | None = field(repr=False)
    #: Thickness in µm, by material.
    truth: dict[str, NDArray[Any]] = field(repr=False)
    #: As YAML, with every default filled in.
    experiment: str = field(repr=False)
    summary: Summary
    #: For a stage that wobbles, how far it was moved in each projection: (frames, 2), in µm along x and y.
    shifts: NDArray[Any] | None = field(default=None, repr=False)
    #: What a µm of each material adds to the projected quantities, for each distance.
    _per_um: dict[str, NDArray[Any]] = field(default_factory=dict, repr=False)
    #: At the sample, along x and y, for each distance.
    _pixel_um: NDArray[Any] = field(default_factory=lambda: np.ones((1, 2)), repr=False)

    @property
    def phase(self) -> NDArray[Any]:
        """The sample's projected phase in radians, at the beam's mean energy."""
        return self._projected("phase")

    @property
    def attenuation(self) -> NDArray[Any]:
        """Likewise its projected μ, which is -ln of the transmission in contact."""
        return self._projected("attenuation")

    @property
    def refraction_x(self) -> NDArray[Any]:
        """How far the sample turns the rays along x, in µrad, at the pattern's effective energy."""
        return self._refraction(0)

    @property
    def refraction_y(self) -> NDArray[Any]:
        """Likewise along y."""
        return self._refraction(1)

    @property
    def visibility(self) -> NDArray[Any]:
        """The share of that pattern's visibility that the sample's microstructure leaves."""
        return np.asarray(np.exp(-self._projected("dark_field")))

    def _refraction(self, axis: int) -> NDArray[Any]:
        path = self._projected("refraction")
        if path.shape[-1 - axis] == 1:
            return np.zeros_like(path)
        slope: NDArray[Any] = np.gradient(path, axis=-1 - axis)
        slope /= self._pixel_um[:, axis].reshape(-1, *[1] * (path.ndim - 1))
        return slope

    def _projected(self, quantity: str) -> NDArray[Any]:
        total = np.zeros_like(self.projections)
        for thickness, weights in zip(self.truth.values(), self._per_um[quantity].T, strict=True):
            total += thickness * weights.reshape(-1, *[1] * (total.ndim - 1))
        return total


def _run(command: str, keywords: Mapping[str, Any], **more: Any) -> _Answer:
    return _core.run(command, arguments(keywords, **more))


@overload
def simulate(experiment: Experiment, **keywords: Unpack[SimulateKeywords]) -> Simulation: ...
@overload
def simulate(experiment: Experiment, output: Path, **keywords: Unpack[SimulateKeywords]) -> Summary: ...
@takes(SimulateKeywords)
def simulate(
    experiment: Experiment, output: Path | None = None, **keywords: Unpack[SimulateKeywords]
) -> Simulation | Summary:
    """Detector images and ground truth, from an experiment file or a dict with the same keys."""
    summary, details, images = _run("simulate", keywords, experiment=experiment, output=output)
    if output is not None:
        return summary
    stacks = {}
    for name in dict(images):
        distances = [image for other, image in images if other == name]
        stacks[name] = distances[0] if len(distances) == 1 else np.stack(distances)
    truth = {name.removeprefix("truth/"): stacks[name] for name in stacks if name.startswith("truth/")}
    flats, darks = stacks.get("flats"), stacks.get("darks")
    wobble = np.array(details["shifts_um"])
    shifts = None if wobble.size == 0 else wobble[0] if len(wobble) == 1 else wobble
    projected = ("phase", "attenuation", "refraction", "dark_field")
    per_um = {quantity: np.array(details[f"{quantity}_per_um"]) for quantity in projected}
    pixel_um = np.array(details["pixel_um"])
    return Simulation(
        stacks["projections"], flats, darks, truth, details["experiment"], summary, shifts, per_um, pixel_um
    )


def _arrays_in(inputs: Any) -> list[Array]:
    return list(inputs) if isinstance(inputs, list | tuple) and is_array(inputs[0]) else [inputs]


def _with_inputs(inputs: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(inputs, Simulation):

        def each(stack: NDArray[Any] | None) -> list[NDArray[Any]] | None:
            return None if stack is None else list(stack.reshape(-1, *stack.shape[-3:]))

        own = {"flats": each(inputs.flats), "darks": each(inputs.darks), **settings}
        return with_scans(each(inputs.projections) or [], own, inputs.experiment)
    names = names_of(inputs)
    if names == []:
        raise _core.InputError("no input was named")
    return with_scans(names or _arrays_in(inputs), settings)


@overload
def retrieve(inputs: Any, output: Path, **keywords: Unpack[RetrieveKeywords]) -> Summary: ...
@overload
def retrieve(inputs: Any, **keywords: Unpack[RetrieveKeywords]) -> Array: ...
@takes(RetrieveKeywords)
def retrieve(
    inputs: Any, output: Path | None = None, **keywords: Unpack[RetrieveKeywords]
) -> Array | Summary:
    """Thickness or phase from radiographs.

    `inputs` is a `Simulation`, anything that the command takes, an array, or a list with an array for each
    distance. The other keywords are the command's flags, with underscores; `flats` and `darks` may be arrays.
    An array on a GPU gives one on that GPU, and anything else a NumPy array.
    """
    has_arrays = not isinstance(inputs, Simulation) and names_of(inputs) is None
    if output is None and has_arrays and place_of(_arrays_in(inputs)[0]).gpu is not None:
        keywords.pop("format", None)
        return Retriever(**keywords)(inputs)
    summary, details, images = _run("retrieve", _with_inputs(inputs, keywords), output=output)
    if output is not None:
        return summary
    result, names = images[0][1], details["outputs"]
    if len(names) > 1:
        return {name: result[i :: len(names)] for i, name in enumerate(names)}
    if has_arrays and keywords.get("frames") is None and details["group"] == 1:
        return result.reshape(*np.shape(_arrays_in(inputs)[0])[:-2], *result.shape[1:])
    return result


@overload
def reconstruct(inputs: Any, output: Path, **keywords: Unpack[ReconstructKeywords]) -> Summary: ...
@overload
def reconstruct(inputs: Any, **keywords: Unpack[ReconstructKeywords]) -> NDArray[Any]: ...
@takes(ReconstructKeywords)
def reconstruct(
    inputs: Any, output: Path | None = None, **keywords: Unpack[ReconstructKeywords]
) -> NDArray[Any] | Summary:
    """Slices of μ, δ or a material's share, as (slices, size, size), from what `retrieve` takes.

    An array is (angles, rows, columns), and needs `angles` in degrees. `rows` may be a `slice`.
    """
    given = _with_inputs(inputs, keywords)
    summary, _, images = _run("reconstruct", given, output=output, dtype=type_name(keywords.get("dtype")))
    return summary if output is not None else images[0][1]


@takes(ValidateKeywords)
def validate(
    experiment: Experiment, output: Path | None = None, **keywords: Unpack[ValidateKeywords]
) -> Summary:
    """Error, contrast to noise and resolution, over a sweep or a search.

    `sweep` and `optimize` add dotted keys, each with a list or a range, to the experiment's own. The summary
    has the best point, "passed" for `max_rmse`, and under "results" a dict for each row of results.csv.
    """
    summary, details, _ = _run("validate", keywords, experiment=experiment, output=output)
    return summary | details


@takes(TuneKeywords)
def tune(inputs: Any, output: Path | None = None, **keywords: Unpack[TuneKeywords]) -> Summary:
    """δ/β with its interval, or with estimate="distance" a hologram's distance, from what `retrieve` takes.

    If the images cannot tell, the estimate is None and "reason" says why.
    """
    return _run("tune", _with_inputs(inputs, keywords), output=output)[0]


@takes(CheckKeywords)
def check(experiment: Experiment, **keywords: Unpack[CheckKeywords]) -> Summary:
    """The regime, sampling, dose, memory and time of an experiment, and what to change. It runs nothing."""
    return _run("check", keywords, experiment=experiment)[0]


def _refuse_array(_: Any) -> NoReturn:
    raise _core.InputError("with an output, the inputs, kernels and maps must be files")


@overload
def filter(
    inputs: Any,
    steps: Step | Sequence[Step],
    output: Path,
    *,
    dtype: DTypeLike | None = None,
    **keywords: Unpack[FilterKeywords],
) -> Summary: ...
@overload
def filter(
    inputs: Any,
    steps: Step | Sequence[Step],
    *,
    dtype: DTypeLike | None = None,
    color: bool | None = None,
    **keywords: Unpack[FilterKeywords],
) -> Array: ...
@takes(FilterKeywords)
def filter(
    inputs: Any,
    steps: Step | Sequence[Step],
    output: Path | None = None,
    *,
    dtype: DTypeLike | None = None,
    color: bool | None = None,
    **keywords: Unpack[FilterKeywords],
) -> Array | Summary:
    """Image operations, on an array or on files; see `Filter`. Only files can go to an `output`."""
    names = names_of(inputs)
    if output is not None:
        files = {"inputs": names or _refuse_array(inputs), "steps": steps_of(steps, _refuse_array)}
        return _run("filter", keywords, **files, output=output, dtype=type_name(dtype))[0]
    images = inputs if names is None else read(inputs, raw=keywords.get("raw"), layout=keywords.get("layout"))
    running: Any = {key: value for key, value in keywords.items() if key not in ("format", "raw", "layout")}
    return Filter(steps, dtype=dtype, color=color if names is None else images.ndim == 4, **running)(images)


@takes(MaterialKeywords)
def material(name: str, **keywords: Unpack[MaterialKeywords]) -> Summary:
    """The "delta", "beta", "delta_beta" and "mu_per_m" of a name, an element or a formula at an `energy`."""
    return _run("material", keywords, name=name)[0]


@takes(SpectrumKeywords)
def spectrum(
    experiment: Experiment, output: Path | None = None, **keywords: Unpack[SpectrumKeywords]
) -> Summary:
    """The beam at the sample: its mean energy, flux and half-value layer, and its lines as the arrays
    "energy_kev" and "photons", which are per second and mm² if the source has a flux."""
    summary, lines, _ = _run("spectrum", keywords, experiment=experiment, output=output)
    return summary | {name: np.array(values) for name, values in lines.items()}


@takes(InfoKeywords)
def info(file: Path | None = None, **keywords: Unpack[InfoKeywords]) -> Summary:
    """What a file holds; with no file, the version and the devices."""
    return _run("info", keywords, file=file)[0]


def read(inputs: Path | Sequence[Path], *, raw: str | None = None, layout: str | None = None) -> NDArray[Any]:
    """The stored values of any input, as (frames, rows, columns), and with colour a last axis of channels."""
    stack, channels = _core.read(names_of(inputs) or [], raw or "", layout or "")
    return stack if channels == 1 else stack.reshape(*stack.shape[:2], -1, channels)


def schema() -> dict[str, Any]:
    """The JSON Schema of an experiment file."""
    return _core.schema()
