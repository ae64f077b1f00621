"""Learning rules (Definition 1.1): the built-in ones, and the base class for one's own."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
