"""The report of a spatial fit."""

from pathlib import Path

from ...spatial.figures import fit_figure, frames, select
from ...spatial.plots import date_label
from ...spatial.tables import TABLES, open_fit
from ..spatial_summary import Described, describe_fits
from .page import Page, inline

# Over all of a store's fits.
_MOST_FRAMES = 120


def spatial_report(page: Page, store: Path) -> None:
    fits = open_fit(store)
    described = describe_fits(fits)

    def section(said: Described) -> dict:
        fit, name = select(fits, said.model, said.allele_age), f"{said.model}-{said.allele_age:.10g}"
        views = ("spread",) if fits.attrs["options"]["origin"] else ("origin", "spread")
        images = {view: page.image(f"{view}-{name}", fit_figure(fit, view)) for view in views}
        most = min(max(_MOST_FRAMES // len(described), 8), 30)
        shown = [(date_label(date), inline(figure, 100)) for date, figure in frames(fit, most)]
        return {"said": said, "images": images, "frames": shown}

    page.write(
        "spatial.html",
        name=store.absolute().name,
        attrs=fits.attrs,
        options=fits.attrs["options"],
        samples=fits.attrs["samples"],
        cells=int(fits["land"].sum()),
        samples_image=page.image("samples", fit_figure(select(fits), "samples")),
        models=TABLES["models"](fits).sort_values(["allele_age", "aic"]).to_dict("records"),
        sections=[section(said) for said in described],
    )
