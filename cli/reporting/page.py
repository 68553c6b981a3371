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

from ...deploy.files import FIGURE_FORMATS, output_suffix, whole_or_not_at_all
from ...deploy.keywords import check_choice
from ..writers import write_figure

_DPI = 130
_SUFFIXES = (".html", ".htm")


def _number(value: Any, style: str = ".3g") -> str:
    return "" if pd.isna(value) else format(value, style)


def inline(figure: Figure, dpi: float = _DPI) -> str:
    """A figure as the address of an image."""
    figure.savefig(packed := io.BytesIO(), format="webp", dpi=dpi, pil_kwargs={"lossless": True, "quality": 20})
    return f"data:image/webp;base64,{base64.b64encode(packed.getvalue()).decode()}"


class Page:
    def __init__(self, path: Path, folder: Path | None, format: str) -> None:
        output_suffix(path, _SUFFIXES)
        check_choice("format", format, FIGURE_FORMATS)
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
        with whole_or_not_at_all(self._path, _SUFFIXES) as unfinished:
            unfinished.write_text(text, encoding="utf-8")
