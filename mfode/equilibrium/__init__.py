"""The equilibria of the mean field (§5.2): the census, spectra, and point classification."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
