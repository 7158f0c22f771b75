"""Sphinx's settings. The site loads nothing from another host."""

from sphinx import addnodes

from autograd_core import __version__

project = html_title = "autograd-core"
release = __version__
extensions = ["myst_parser"]
nitpicky = True

# Read Markdown as GitHub does.
myst_heading_anchors = 4
smartquotes = False
highlight_language = "text"

add_module_names = False
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_copy_source = html_show_copyright = html_use_index = html_domain_indices = False


def unlink_annotations(app, doctree):
    """Sphinx would take the `int` in a signature for the dtype `autograd_core.int`."""
    for signature in doctree.findall(addnodes.desc_signature):
        for link in list(signature.findall(addnodes.pending_xref)):
            link.replace_self(link.children)


def setup(app):
    app.connect("doctree-read", unlink_annotations)
