"""What Python lets a body say, and an experiment file does not."""

from collections.abc import Iterator, Mapping
from typing import Any

from . import _core
from ._results import Result


def _words_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        yield from value
        value = list(value.values())
    if isinstance(value, list):
        for entry in value:
            yield from _words_in(entry)
    elif isinstance(value, str):
        yield value


def _places_of_materials(bodies: Any) -> Iterator[tuple[dict[str, Any], str]]:
    for body in bodies if isinstance(bodies, list) else [bodies]:
        if isinstance(body, dict):
            yield from ((body, key) for key in ("material", "fill") if key in body)
            if isinstance(labels := body.get("labels"), dict):
                yield from ((labels, label) for label in labels)
            yield from _places_of_materials([body.get("substrate")])
            yield from _places_of_materials(body.get("bodies"))


def name_materials(experiment: dict[str, Any]) -> None:
    """Moves the materials that bodies define into the section `materials`."""
    places = [place for key in ("sample", "optics") for place in _places_of_materials(experiment.get(key))]
    defining = [(owner, key, owner[key]) for owner, key in places if isinstance(owner[key], dict)]
    if not defining:
        return
    # A new name must not shadow one that something else means.
    for owner, key, definition in defining:
        owner[key] = {part: value for part, value in definition.items() if part not in ("name", "formula")}
    taken = set(_words_in(experiment))
    named: dict[str, Any] = {}
    for owner, key, definition in defining:
        name = stem = str(definition.get("name") or definition.get("formula") or "material")
        number = 1
        while name in taken or named.setdefault(name, definition) != definition:
            number += 1
            name = f"{stem} {number}"
        owner[key] = name
    experiment["materials"] = (experiment.get("materials") or {}) | named


def with_volume_facts(voxels: Mapping[str, Any]) -> Mapping[str, Any]:
    """Slices from `reconstruct` say how they lie and how large their voxels are, as their files do."""
    for key, volume in voxels.items():
        if not isinstance(volume, Result) or volume.quantity not in ("mu", "delta", "fraction"):
            continue
        own_key = "file" if volume.quantity == "fraction" else volume.quantity
        if key != own_key:
            raise _core.InputError(f"{key}: the array holds {volume.quantity}; give it as `{own_key}`")
        if volume.unit == "levels" or (key == "mu" and volume.unit != "1/cm"):
            raise _core.InputError(
                f"{key}: the array is in {volume.unit}; reconstruct float32, with a pixel size"
            )
        facts: dict[str, Any] = {"layout": "reconstruction"}
        if volume.ndim == 3 and all(volume.spacing_um):
            facts["voxel_size"] = [f"{volume.spacing_um[axis]} um" for axis in (2, 0, 1)]
        return facts | dict(voxels)
    return voxels
