"""Showing things in Jupyter. IPython is used only where it runs already."""

import html
import sys
from typing import Any


def is_running() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def show(markup: str, **options: Any) -> Any:
    return sys.modules["IPython.display"].display({"text/html": markup}, raw=True, **options)


def show_page(page: str) -> None:
    """A frame keeps the page's script and style apart from the notebook's."""
    style = "width: 100%; height: 720px; border: 0; resize: vertical"
    show(f'<iframe title="report" style="{style}" srcdoc="{html.escape(page)}"></iframe>')
