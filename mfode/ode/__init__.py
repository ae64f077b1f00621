"""The mean-field ODE (6), the replicator dynamics, and the limits of their solutions."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
