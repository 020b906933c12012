"""Dependency parsers for text full of words that they never saw."""

from arcsweep.mapper import fit_mapper
from arcsweep.model.frames import to_frame
from arcsweep.model.loading import load

__all__ = ["__version__", "fit_mapper", "load", "to_frame"]
__version__ = "0.1.0"
