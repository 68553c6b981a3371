"""The HTML report."""

from os import PathLike
from pathlib import Path
from typing import Any

from ...deploy.errors import InputError
from ...deploy.manifest import read_manifest
from .page import Page


def report(
    store: str | PathLike,
    *,
    out: str | PathLike,
    figures: str | PathLike | None = None,
    format: str = "pdf",
    **options: Any,
) -> Path:
    """Write a scan's or a spatial fit's report as one HTML file, and each figure to the folder `figures` too.

    A scan takes the keywords `genes`, `alpha` and `merge_distance` of `regions`.
    """
    store, page = Path(store), Page(Path(out), Path(figures) if figures else None, format)
    kind = read_manifest(store)["kind"]
    if kind == "scan":
        from .scan import scan_report

        scan_report(page, store, **options)
    elif kind != "spatial":
        raise InputError(f"{store} holds {kind}, and a report is of a scan or a spatial fit; try paleosweep inspect")
    elif options:
        raise InputError(f"--{min(options).replace('_', '-')} is for the report of a scan")
    else:
        from .spatial import spatial_report

        spatial_report(page, store)
    return Path(out)
