"""The frames that a retrieval is given."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from . import _core
from ._arrays import is_array
from ._lent import Lent
from ._simulation import Simulation, document_of, scans_of
from ._types import Array, ArrayLike, Path
from ._values import names_of, with_references

#: Files, an array or a simulation; or a list with one of these for each distance.
Inputs: TypeAlias = Path | ArrayLike | Simulation | Sequence[Any]


def _simulations_in(inputs: Inputs) -> list[Simulation]:
    given = inputs if isinstance(inputs, list | tuple) else [inputs]
    simulations = [one for one in given if isinstance(one, Simulation)]
    if simulations and len(given) > 1 and sum(one.projections.ndim < 4 for one in simulations) != len(given):
        raise _core.InputError(
            "a list of simulations must hold nothing else, and each must have one distance"
        )
    return simulations


def arrays_in(inputs: Inputs) -> list[Array]:
    """One for each distance; none for files and simulations."""
    if _simulations_in(inputs) or names_of(inputs) is not None:
        return []
    return list(inputs) if isinstance(inputs, list | tuple) and is_array(inputs[0]) else [inputs]


def with_inputs(inputs: Inputs, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings and the inputs, as the library takes them."""
    if names := names_of(inputs):
        return with_references(settings, len(names)) | {"inputs": names}
    simulations = _simulations_in(inputs)
    own = [key for key in ("projections", "flats", "darks") if key not in settings]
    scans = [scan for one in simulations for scan in scans_of(one, own)]
    scans += [{"projections": Lent(array)} for array in arrays_in(inputs)]
    if not scans:
        raise _core.InputError("no input was named")
    lent = {"scans": scans, "experiments": [document_of(one) for one in simulations]}
    return with_references(settings, len(scans)) | {"inputs": lent}
