"""The urn (§1.5): simulation, measures of the runs, and classification of their outcomes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
