"""Plots of results.

A plot takes ``ax=`` and returns it. Without one it makes a figure of the right size for a journal;
with one it takes its font from those axes. No plot shows, saves or changes matplotlib's settings.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
