"""X-ray phase-contrast simulation and reconstruction.

The functions have the names and defaults of the commands, and their flags as keywords. The classes of
settings have the keys of an experiment file. Physical values are strings with a unit, such as "15 keV", or
Pint quantities. `phaseline.torch` has the forward model for PyTorch.
"""

# ruff: noqa: F403
from . import _core
from ._core import DeviceError as DeviceError
from ._core import InputError as InputError
from ._core import OutputError as OutputError
from ._jobs import *
from ._messages import PhaselineWarning as PhaselineWarning
from ._prepared import *
from ._results import Result as Result
from ._settings import *
from ._simulation import Simulation as Simulation

__version__ = _core.version
# Type checkers follow the imports, and could not follow this.
globals()["__all__"] = ["__version__", *(name for name in dir() if not name.startswith("_"))]
