"""Runs notebooks in a Jupyter kernel."""

from pathlib import Path

import pytest
from support import ROOT


def run(notebook):
    """The outputs of each cell of code."""
    nbclient = pytest.importorskip("nbclient")
    nbclient.NotebookClient(notebook, timeout=600, kernel_name="python3").execute()
    return [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]


def run_cells(*sources):
    nbformat = pytest.importorskip("nbformat").v4
    return run(nbformat.new_notebook(cells=[nbformat.new_code_cell(source) for source in sources]))


def run_tutorial(name, monkeypatch, files=()):
    """From a folder like its own. It asserts its own results."""
    Path("configs").symlink_to(ROOT / "configs")
    Path("docs/tutorials").mkdir(parents=True)
    monkeypatch.chdir("docs/tutorials")
    for file in files:
        Path(file.name).symlink_to(file)
    return run(pytest.importorskip("nbformat").read(ROOT / f"docs/tutorials/{name}.ipynb", 4))


def shown(outputs, kind):
    return [output.data[kind] for output in outputs if kind in output.get("data", {})]


def pictures_in(cells):
    return sum(len(shown(outputs, "image/png")) for outputs in cells)
