"""X-ray phase-contrast simulation and reconstruction.

The functions have the names, defaults and messages of the commands, and their flags as keywords. Physical
values are strings with a unit, such as "15 keV", or Pint quantities.
"""

from ._core import DeviceError, InputError, OutputError
from ._core import version as __version__
from ._jobs import (
    Simulation,
    check,
    filter,
    info,
    material,
    read,
    reconstruct,
    retrieve,
    schema,
    simulate,
    spectrum,
    tune,
    validate,
)
from ._prepared import Filter, Propagator, Retriever, propagate
from ._values import PhaselineWarning

__all__ = [
    "DeviceError",
    "Filter",
    "InputError",
    "OutputError",
    "PhaselineWarning",
    "Propagator",
    "Retriever",
    "Simulation",
    "__version__",
    "check",
    "filter",
    "info",
    "material",
    "propagate",
    "read",
    "reconstruct",
    "retrieve",
    "schema",
    "simulate",
    "spectrum",
    "tune",
    "validate",
]
