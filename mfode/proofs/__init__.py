"""Machine proofs: for all sizes, for one game, and of users' own conjectures."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
