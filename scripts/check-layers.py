#!/usr/bin/env python3
"""Fails on an include that runs against the layering: check-layers.py SOURCE_DIR LAYERS_FILE.

Each line of the layers file, which CMake writes, is a folder followed by those that it may include.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE_SUFFIXES = {".cpp", ".hpp", ".cu", ".cuh"}
TOP_FOLDERS = ("core", "physics", "gpu", "apps")


def folder_of(path: Path, folders: dict[str, list[str]]) -> str | None:
    """The innermost declared folder that holds the path."""
    return next((str(parent) for parent in path.parents if str(parent) in folders), None)


def faults(root: Path, folders: dict[str, list[str]]) -> Iterator[str]:
    for file in sorted(file for top in TOP_FOLDERS for file in (root / top).rglob("*")):
        if file.suffix not in SOURCE_SUFFIXES:
            continue
        path, text = file.relative_to(root), file.read_text()
        own = folder_of(path, folders)
        if own is None:
            if not text.startswith("// A released path."):
                yield f"{path}: its folder is not declared with phaseline_folder()"
            continue
        for header in re.findall(r'^#\s*include "(.+)"', text, re.MULTILINE):
            if folder_of(Path(header), folders) not in [own, *folders[own]]:
                yield f"{path}: {own} must not include {header}"


if __name__ == "__main__":
    rows = [line.split() for line in Path(sys.argv[2]).read_text().splitlines()]
    sys.exit("\n".join(faults(Path(sys.argv[1]), {row[0]: row[1:] for row in rows})) or 0)
