"""Plots on a matplotlib axis, and figures made of them."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["figures", "genome_plots", "plots"])
