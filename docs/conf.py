"""Build the manual with: sphinx-build -W docs docs/_build"""

import fxr

project = "fxr"
release = fxr.__version__

extensions = ["myst_parser", "numpydoc", "sphinx.ext.autodoc", "sphinx.ext.autosummary"]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
myst_update_mathjax = False  # or formulas in the API's tables stay as source

# The docstrings give each type in words; the annotations' aliases would only lengthen the signatures.
autodoc_typehints = "none"
autodoc_member_order = "bysource"
numpydoc_show_class_members = False

html_theme = "furo"
html_title = "fxr"
html_show_copyright = False
