"""The site's settings. Its source is the repository's root, so links work on the site and in a clone."""

project = "kofn"
root_doc = "docs/index"
include_patterns = ["*.md", "docs/**", "plugins/*/README.md", "examples/*/README.md"]
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
napoleon_use_ivar = True
default_role = "code"
autodoc_default_options = {"members": True, "imported-members": True}
autodoc_typehints = "none"
html_theme = "furo"
html_title = "kofn"
html_show_copyright = False
