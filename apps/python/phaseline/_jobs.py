"""The commands. With an `output` each writes what the command does, and returns what `--json` prints."""

from __future__ import annotations

import pathlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core, _notebook
from ._arrays import place_of
from ._inputs import Inputs, arrays_in, with_inputs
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
from ._lent import Lender, Lent, lend, saved_beside
from ._messages import in_keywords
from ._prepared import Filter, Retriever, has_channels, named_outputs
from ._results import Result, compare_pixels, with_meaning
from ._settings import Experiment
from ._signatures import takes
from ._simulation import NamedArrays, Simulation, simulation_from
from ._types import Array, File, Path, Step
from ._values import arguments, holds_array, names_of, steps_of, type_name

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "check",
    "filter",
    "info",
    "material",
    "read",
    "reconstruct",
    "retrieve",
    "schema",
    "simulate",
    "spectrum",
    "tune",
    "validate",
]

#: An object, a file, or a dict with its keys.
ExperimentLike: TypeAlias = Experiment | Path | Mapping[str, Any]
Summary: TypeAlias = dict[str, Any]
#: The summary, the details, and the images by their names.
_Answer: TypeAlias = tuple[Summary, Summary, list[tuple[str, NDArray[Any]]]]


def _run(
    command: str, keywords: Mapping[str, Any], lender: Lender = lend, shows_report: bool = False
) -> _Answer:
    given = arguments(keywords, lender=lender)
    if given.get("resume") and holds_array(given):
        raise _core.InputError("resume cannot tell whether an array has changed; it needs files")
    summary, details, images = _core.run(command, given, keywords.get("progress"), shows_report)
    for key in summary.keys() & {"advice", "reason", "warnings"}:
        said = summary[key]
        summary[key] = list(map(in_keywords, said)) if isinstance(said, list) else said and in_keywords(said)
    return summary, details, images


def _run_with_report(
    command: str, keywords: Mapping[str, Any], output: Path | None, show: bool | None
) -> Summary:
    """For a command whose folder has a report, and an experiment file that must name any arrays."""
    shows = _notebook.is_running() and show is not False
    if output is None:
        summary, details, _ = _run(command, keywords, shows_report=shows)
    else:
        with saved_beside(output) as save:
            summary, details, _ = _run(command, {**keywords, "output": output}, save)
    page = details.pop("report", "")
    if shows:
        _notebook.show_page(
            page if output is None else pathlib.Path(output, "report.html").read_text("utf-8")
        )
    return summary | details


@overload
def simulate(experiment: ExperimentLike, **keywords: Unpack[SimulateKeywords]) -> Simulation: ...
@overload
def simulate(experiment: ExperimentLike, output: Path, **keywords: Unpack[SimulateKeywords]) -> Summary: ...
@takes(SimulateKeywords)
def simulate(
    experiment: ExperimentLike, output: Path | None = None, **keywords: Unpack[SimulateKeywords]
) -> Simulation | Summary:
    """Detector images and ground truth, from an `Experiment`, its file, or a dict with the same keys."""
    given = {**keywords, "experiment": experiment, "output": output}
    if output is not None:
        with saved_beside(output) as save:
            return _run("simulate", given, save)[0]
    arrays = NamedArrays()
    return simulation_from(*_run("simulate", given, arrays.lend), arrays)


@overload
def retrieve(inputs: Inputs, output: Path, **keywords: Unpack[RetrieveKeywords]) -> Summary: ...
@overload
def retrieve(inputs: Inputs, **keywords: Unpack[RetrieveKeywords]) -> Array: ...
@takes(RetrieveKeywords)
def retrieve(
    inputs: Inputs, output: Path | None = None, **keywords: Unpack[RetrieveKeywords]
) -> Array | Summary:
    """Thickness or phase from radiographs.

    `inputs` is a `Simulation`, an array, anything that the command takes, or a list with one for each
    distance. An array on a GPU gives one on that GPU, and anything else a `Result`. Several quantities come
    in a dict.
    """
    arrays = arrays_in(inputs)
    if output is None and arrays and place_of(arrays[0]).gpu is not None:
        keywords.pop("format", None)
        return Retriever(**keywords)(arrays)
    summary, details, images = _run("retrieve", with_inputs(inputs, keywords) | {"output": output})
    if output is not None:
        return summary
    result, outputs = images[0][1], details["outputs"]
    if arrays and keywords.get("frames") is None and details["group"] == len(outputs) == 1:
        result = result.reshape(*np.shape(arrays[0])[:-2], *result.shape[1:])
    found = named_outputs(result, outputs)
    compare_pixels(inputs, found)
    return found


@overload
def reconstruct(inputs: Inputs, output: Path, **keywords: Unpack[ReconstructKeywords]) -> Summary: ...
@overload
def reconstruct(inputs: Inputs, **keywords: Unpack[ReconstructKeywords]) -> Result: ...
@takes(ReconstructKeywords)
def reconstruct(
    inputs: Inputs, output: Path | None = None, **keywords: Unpack[ReconstructKeywords]
) -> Result | Summary:
    """Slices of μ, δ or a material's share, as (slices, size, size), from what `retrieve` takes.

    An array is (angles, rows, columns), and needs `angles` in degrees. `rows` may be a `slice`.
    """
    given = with_inputs(inputs, keywords) | {"output": output, "dtype": type_name(keywords.get("dtype"))}
    summary, details, images = _run("reconstruct", given)
    if output is not None:
        return summary
    slices = with_meaning(images[0][1], details["slices"])
    compare_pixels(inputs, slices, axes=1)
    return slices


@takes(ValidateKeywords)
def validate(
    experiment: ExperimentLike,
    output: Path | None = None,
    *,
    show: bool | None = None,
    **keywords: Unpack[ValidateKeywords],
) -> Summary:
    """Error, contrast to noise and resolution, over a sweep or a search.

    `sweep` and `optimize` add dotted keys, each with a list or a range, to the experiment's own. The summary
    has the best point, "passed" for `max_rmse`, and under "results" a dict for each row of results.csv. In a
    notebook the report appears, unless `show` is False.
    """
    return _run_with_report("validate", {**keywords, "experiment": experiment}, output, show)


@takes(TuneKeywords)
def tune(
    inputs: Inputs, output: Path | None = None, *, show: bool | None = None, **keywords: Unpack[TuneKeywords]
) -> Summary:
    """δ/β with its interval, or with estimate="distance" a hologram's distance, from what `retrieve` takes.

    If the images cannot tell, the estimate is None and "reason" says why. In a notebook the report appears,
    unless `show` is False.
    """
    return _run_with_report("tune", with_inputs(inputs, keywords), output, show)


@takes(CheckKeywords)
def check(experiment: ExperimentLike, **keywords: Unpack[CheckKeywords]) -> Summary:
    """The regime, sampling, dose, memory and time of an experiment, and what to change. It runs nothing."""
    return _run("check", {**keywords, "experiment": experiment})[0]


@overload
def filter(
    inputs: File | Sequence[Any],
    steps: Step | Sequence[Step],
    output: Path,
    *,
    dtype: DTypeLike | None = None,
    **keywords: Unpack[FilterKeywords],
) -> Summary: ...
@overload
def filter(
    inputs: File | Sequence[Any],
    steps: Step | Sequence[Step],
    *,
    dtype: DTypeLike | None = None,
    color: bool | None = None,
    **keywords: Unpack[FilterKeywords],
) -> Array: ...
@takes(FilterKeywords)
def filter(
    inputs: File | Sequence[Any],
    steps: Step | Sequence[Step],
    output: Path | None = None,
    *,
    dtype: DTypeLike | None = None,
    color: bool | None = None,
    **keywords: Unpack[FilterKeywords],
) -> Array | Summary:
    """Image operations, on an array or on files; see `Filter` for `steps`, `dtype` and `color`."""
    names = names_of(inputs)
    images: Any = inputs
    if output is not None:
        if names is None and has_channels(np.shape(images), color):
            raise _core.InputError(
                "an array with colour cannot go to an output; for a stack, give color=False"
            )
        given = {"inputs": Lent(inputs) if names is None else names, "steps": steps_of(steps)}
        return _run("filter", {**keywords, **given, "output": output, "dtype": type_name(dtype)})[0]
    if names is not None:
        images = read(images, raw=keywords.get("raw"), layout=keywords.get("layout"))
    running: Any = {key: value for key, value in keywords.items() if key not in ("format", "raw", "layout")}
    return Filter(steps, dtype=dtype, color=color if names is None else images.ndim == 4, **running)(images)


@takes(MaterialKeywords)
def material(name: str, **keywords: Unpack[MaterialKeywords]) -> Summary:
    """The "delta", "beta", "delta_beta" and "mu_per_m" of a name, an element or a formula at an `energy`."""
    return _run("material", {**keywords, "name": name})[0]


@takes(SpectrumKeywords)
def spectrum(
    experiment: ExperimentLike, output: Path | None = None, **keywords: Unpack[SpectrumKeywords]
) -> Summary:
    """The beam at the sample: its mean energy, flux and half-value layer, and its lines as the arrays
    "energy_kev" and "photons", which are per second and mm² if the source has a flux."""
    summary, lines, _ = _run("spectrum", {**keywords, "experiment": experiment, "output": output})
    return summary | {name: np.array(values) for name, values in lines.items()}


@takes(InfoKeywords)
def info(file: Path | None = None, **keywords: Unpack[InfoKeywords]) -> Summary:
    """What a file holds; with no file, the version and the devices."""
    return _run("info", {**keywords, "file": file})[0]


def read(inputs: Path | Sequence[Path], *, raw: str | None = None, layout: str | None = None) -> NDArray[Any]:
    """The stored values of any input, as a `Result` of (frames, rows, columns); or with colour, as a plain
    array with a last axis of channels. `raw` and `layout` are as for `retrieve`."""
    stack, channels, meaning = _core.read(names_of(inputs) or [], raw or "", layout or "")
    if channels > 1:
        return stack.reshape(*stack.shape[:2], -1, channels)
    return with_meaning(stack, meaning | {"quantity": meaning["quantity"] or "values"})


def schema() -> dict[str, Any]:
    """The JSON Schema of an experiment file."""
    return _core.schema()
