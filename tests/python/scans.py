"""A scan whose every pixel differs, and the files that facilities would keep it in."""

import warnings
from pathlib import Path

import h5py
import numpy as np
import phaseline
from support import DEVICE, write_tiff

_random = np.random.default_rng(7)
DARK = _random.integers(90, 110, (12, 16)).astype(np.uint16)
#: The empty beam is a multiple of 400, so that a quarter of any transmission below is a whole count.
BEAM = 400 * _random.integers(20, 24, DARK.shape)
TRANSMISSION = _random.integers(20, 90, (6, *DARK.shape)) / 100
ANGLES = np.arange(6) * 30.0


def counts(transmission=1.0, strength=1.0, dark=DARK):
    return np.rint(dark + BEAM * transmission * strength).astype(np.uint16)


PROJECTIONS = counts(TRANSMISSION)
FLAT = counts()


def heard(function, *arguments, **keywords):
    """The result, and the warnings as one text."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = function(*arguments, **keywords)
    return result, "\n".join(str(warning.message) for warning in caught)


def corrected(inputs, **keywords):
    return phaseline.retrieve(inputs, method="none", device=DEVICE, **keywords)


def assert_right(result, frames=slice(None)):
    np.testing.assert_allclose(result, TRANSMISSION[frames], rtol=1e-6)


def write_series(pattern, frames, first=0):
    for number, frame in enumerate(frames, first):
        write_tiff(pattern.format(number), frame)


def edf_bytes(frame, pixels=None, **keys):
    pixels = frame.tobytes() if pixels is None else pixels
    kind = {"uint16": "UnsignedShort", "float32": "FloatValue"}[frame.dtype.name]
    keys = {
        "ByteOrder": "LowByteFirst",
        "DataType": kind,
        "Dim_1": frame.shape[1],
        "Dim_2": frame.shape[0],
        "Size": len(pixels),
        **keys,
    }
    header = "{\n" + "".join(f"{key} = {value} ;\n" for key, value in keys.items())
    return (header.ljust(1022) + "}\n").encode() + pixels


def write_edf(name, frame, **keys):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(edf_bytes(frame, **keys))


def write_hdf5(name, members):
    """A tuple is a value with its units, or with a dict of attributes."""
    with h5py.File(name, "w") as file:
        for path, member in members.items():
            value, attributes = member if isinstance(member, tuple) else (member, {})
            file[path] = value
            if attributes:
                file[path].attrs.update({"units": attributes} if isinstance(attributes, str) else attributes)
    return name


def write_nxtomo(name, darks, flats, projections=PROJECTIONS, after=(), **more):
    """In the other keys, "__" stands for "/"."""
    members = {
        "definition": "NXtomo",
        "instrument/detector/data": np.array([*darks, *flats, *projections, *after]),
        "instrument/detector/image_key": [2] * len(darks)
        + [1] * len(flats)
        + [0] * len(projections)
        + [1] * len(after),
        **{key.replace("__", "/"): value for key, value in more.items()},
    }
    return write_hdf5(name, {f"entry/{path}": value for path, value in members.items()})
