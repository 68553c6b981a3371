"""The command line, and the report that it shares with Python."""

import lazy_loader

from .main import main

__getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"reporting": ["report"]})
__all__ = ["main", "report"]
