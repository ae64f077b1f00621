"""The command-line interface, which parses arguments, calls the library and prints results."""

import lazy_loader

__getattr__, __dir__, _ = lazy_loader.attach(__name__, ["app"])
