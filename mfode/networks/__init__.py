"""Models on graphs: networks whose vertices call one another, and populations that play a game."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
