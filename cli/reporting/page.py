"""One self-contained page: its template, with the figures, style and script inside it."""

import base64
import hashlib
import io
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from ...deploy.errors import InputError
from ..writers import FIGURE_SUFFIXES, whole_or_not_at_all, write_figure

_DPI = 130


def _number(value: Any, style: str = ".3g") -> str:
    return "" if pd.isna(value) else format(value, style)


def inline(figure: Figure, dpi: float = _DPI) -> str:
    """A figure as the address of an image."""
    figure.savefig(packed := io.BytesIO(), format="webp", dpi=dpi, pil_kwargs={"lossless": True, "quality": 20})
    return f"data:image/webp;base64,{base64.b64encode(packed.getvalue()).decode()}"


class Page:
    def __init__(self, path: Path, folder: Path | None, format: str) -> None:
        if path.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{path} must end in .html")
        if not path.parent.is_dir():
            raise InputError(f"the folder {path.parent} does not exist")
        if f".{format}" not in FIGURE_SUFFIXES:
            raise InputError(f"--format must be png, pdf or svg, not {format!r}")
        self._path, self._folder, self._format = path, folder, format

    def image(self, name: str, figure: Figure) -> str:
        """The figure for the page. It is also saved under this name, if there is a folder for that."""
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
            write_figure(figure, self._folder / f"{name}.{self._format}")
        return inline(figure)

    def write(self, template: str, **values: Any) -> None:
        loader = jinja2.PackageLoader(__package__)
        environment = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
        environment.filters["number"] = _number
        # The page's policy lets no other script run, whatever a name in it may hold.
        script = loader.get_source(environment, "report.js")[0]
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        text = environment.get_template(template).render(
            script=script, digest=digest, version=version("paleosweep"), **values
        )
        with whole_or_not_at_all(self._path, ".html") as unfinished:
            unfinished.write_text(text, encoding="utf-8")
