"""The mean field of any model under any rule, derived from the rule's own update."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
