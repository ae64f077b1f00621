"""Processes, which pair a model with a learning rule. Operations start from `make_process`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
