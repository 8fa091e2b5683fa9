"""The commands. Each takes `device`, `precision`, `threads`, `overwrite`, `resume`, and `set` with a dict of
dotted keys. With an `output` it writes what the command does, and returns what `--json` prints."""

import csv
import json
import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._arrays import Array, host_stack, is_array, place_of
from ._prepared import Filter, Retriever
from ._translate import (
    Experiment,
    Path,
    Running,
    Step,
    as_json,
    assignments,
    document,
    encoded,
    names_of,
    plain,
    retrieval_request,
    step_texts,
)

Summary: TypeAlias = dict[str, Any]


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


def _summary(text: str) -> Summary:
    summary: Summary = json.loads(text)
    return summary


def _stacked(images: Sequence[Any]) -> NDArray[Any]:
    return np.asarray(images[0]) if len(images) == 1 else np.stack([np.asarray(image) for image in images])


@overload
def simulate(experiment: Experiment, *, converge: bool = False, **running: Any) -> Simulation: ...
@overload
def simulate(
    experiment: Experiment,
    output: Path,
    *,
    format: str = "",
    save: Sequence[str] = (),
    converge: bool = False,
    **running: Any,
) -> Summary: ...
def simulate(
    experiment: Experiment,
    output: Path | None = None,
    *,
    format: str = "",
    save: Sequence[str] = (),
    converge: bool = False,
    **running: Any,
) -> Simulation | Summary:
    """Detector images and ground truth, from an experiment file or a dict with the same keys."""
    options = Running.taken_from(running).options()
    if output is not None:
        extras = save.split(",") if isinstance(save, str) else list(save)
        return _summary(
            _core.simulate(document(experiment), encoded(output), format, extras, converge, options)
        )
    if format or save:
        raise _core.InputError("format and save have no effect without an output")
    result = _core.simulate_arrays(document(experiment), converge, options)
    projections, flats, darks, truth = zip(*result["distances"], strict=True)
    return Simulation(
        _stacked(projections),
        None if flats[0] is None else _stacked(flats),
        None if darks[0] is None else _stacked(darks),
        {name: _stacked([layers[i] for layers in truth]) for i, name in enumerate(result["materials"])},
        result["experiment"],
        _summary(result["summary"]),
    )


def _arrays_in(inputs: Any) -> list[Array]:
    return list(inputs) if isinstance(inputs, list | tuple) and is_array(inputs[0]) else [inputs]


def _request(inputs: Any, config: Experiment | None, settings: dict[str, Any]) -> dict[str, Any]:
    if isinstance(inputs, Simulation):

        def each(stack: NDArray[Any] | None) -> list[NDArray[Any]] | None:
            return None if stack is None else list(stack.reshape(-1, *stack.shape[-3:]))

        own = {"flats": each(inputs.flats), "darks": each(inputs.darks), **settings}
        return retrieval_request(each(inputs.projections) or [], config, own, inputs.experiment)
    names = names_of(inputs)
    if names == []:
        raise _core.InputError("no input was named")
    return retrieval_request(names or [host_stack(array) for array in _arrays_in(inputs)], config, settings)


@overload
def retrieve(
    inputs: Any, output: Path, *, format: str = "", config: Experiment | None = None, **settings: Any
) -> Summary: ...
@overload
def retrieve(inputs: Any, *, config: Experiment | None = None, **settings: Any) -> Array: ...
def retrieve(
    inputs: Any,
    output: Path | None = None,
    *,
    format: str = "",
    config: Experiment | None = None,
    **settings: Any,
) -> Array | Summary:
    """Thickness or phase from radiographs.

    `inputs` is a `Simulation`, anything that the command takes, an array, or a list with an array for each
    distance. The other keywords are the command's flags, with underscores; `flats` and `darks` may be arrays.
    An array on a GPU gives one on that GPU, and anything else a NumPy array.
    """
    has_arrays = not isinstance(inputs, Simulation) and names_of(inputs) is None
    if output is None and has_arrays and place_of(_arrays_in(inputs)[0]).gpu is not None:
        return Retriever(config=config, **settings)(inputs)
    options = Running.taken_from(settings, _core.retrieval_keys()).options()
    request = _request(inputs, config, settings)
    if output is not None:
        return _summary(_core.retrieve(request, encoded(output), format, options))
    result = np.asarray(_core.retrieve_array(request, options))
    if has_arrays and settings.get("frames") is None:
        return result.reshape(*np.shape(_arrays_in(inputs)[0])[:-2], *result.shape[1:])
    return result


def _cell(text: str) -> float | str:
    try:
        return float(text or "nan")
    except ValueError:
        return text


def validate(
    experiment: Experiment,
    output: Path | None = None,
    *,
    sweep: Mapping[str, Any] | None = None,
    seeds: int | None = None,
    max_rmse: Any = None,
    **running: Any,
) -> Summary:
    """Retrieval against ground truth, over a sweep.

    `sweep` adds dotted keys, each with a list or a range, to the experiment's own. The summary has the best
    point, "passed" for `max_rmse`, and under "results" a dict for each row of results.csv.
    """
    options = Running.taken_from(running).options()
    limit = "" if max_rmse is None else str(plain(max_rmse))
    with tempfile.TemporaryDirectory() as scratch:
        folder = os.path.join(scratch, "validation") if output is None else output
        summary = _summary(
            _core.validate(document(experiment), encoded(folder), assignments(sweep), seeds, limit, options)
        )
        with open(os.path.join(folder, "results.csv"), encoding="utf-8", newline="") as table:
            rows = [{key: _cell(text) for key, text in row.items()} for row in csv.DictReader(table)]
    return {**summary, "output": None if output is None else summary["output"], "results": rows}


def tune(
    inputs: Any,
    output: Path | None = None,
    *,
    estimate: str = "delta-beta",
    series: str | Sequence[float] = "",
    config: Experiment | None = None,
    **settings: Any,
) -> Summary:
    """δ/β, or with estimate="distance" a hologram's distance, from the first frame of what `retrieve` takes.

    If the image cannot tell, the estimate is None and "reason" says why.
    """
    options = Running.taken_from(settings, _core.retrieval_keys()).options()
    values = series if isinstance(series, str) else ",".join(map(str, series))
    return _summary(
        _core.tune(_request(inputs, config, settings), encoded(output), estimate, values, options)
    )


def check(experiment: Experiment, **running: Any) -> Summary:
    """The regime, sampling, dose and memory of an experiment, and what to change, without simulating it."""
    return _summary(_core.check(document(experiment), Running.taken_from(running).options()))


@overload
def filter(
    inputs: Any,
    steps: Step | Sequence[Step],
    output: Path,
    *,
    dtype: DTypeLike | None = None,
    format: str = "",
    **running: Any,
) -> Summary: ...
@overload
def filter(
    inputs: Any,
    steps: Step | Sequence[Step],
    *,
    dtype: DTypeLike | None = None,
    color: bool | None = None,
    **running: Any,
) -> Array: ...
def filter(
    inputs: Any,
    steps: Step | Sequence[Step],
    output: Path | None = None,
    *,
    dtype: DTypeLike | None = None,
    format: str = "",
    color: bool | None = None,
    **running: Any,
) -> Array | Summary:
    """Image operations, on an array or on files; see `Filter`. Only files can go to an `output`."""
    names = names_of(inputs)
    if output is None:
        images = inputs if names is None else read(inputs)
        return Filter(steps, dtype=dtype, color=color if names is None else images.ndim == 4, **running)(
            images
        )
    texts, arrays = step_texts(steps)
    if names is None or arrays:
        raise _core.InputError("with an output, the inputs, kernels and maps must be files")
    type_name = "" if dtype is None else np.dtype(dtype).name
    return _summary(
        _core.filter(names, encoded(output), texts, type_name, format, Running.taken_from(running).options())
    )


def material(name: str, *, energy: Any, density: Any = None) -> Summary:
    """The "delta", "beta", "delta_beta" and "mu_per_m" of a name, an element or a formula."""
    return _summary(_core.material(name, as_json({"energy": energy, "density": density})))


def info(file: Path | None = None, *, compare: Path | None = None) -> Summary:
    """What a file holds; with no file, the version and the devices."""
    return _summary(_core.info(encoded(file), encoded(compare)))


def read(inputs: Path | Sequence[Path]) -> NDArray[Any]:
    """The stored values of any input, as (frames, rows, columns), and with colour a last axis of channels."""
    image, channels = _core.read(names_of(inputs) or [])
    stack = np.asarray(image)
    return stack if channels == 1 else stack.reshape(*stack.shape[:2], -1, channels)


def schema() -> dict[str, Any]:
    """The JSON Schema of an experiment file."""
    return _summary(_core.schema())
