"""Utilities that are independent of signalling games: numbers, tables, files, compilation."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, ["jit", "reading", "table"])
