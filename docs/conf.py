"""The Sphinx configuration. Build the manual with ``sphinx-build docs docs/_build``."""

import mfode

project = "mfode"
release = mfode.__version__
extensions = ["myst_parser"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = "mfode"
html_show_copyright = False
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
