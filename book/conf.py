"""Sphinx's settings for the book. `make site` runs Sphinx on a copy of this folder, with the pages added."""

project = html_title = "Request batching"
extensions = ["myst_nb", "workbook.author.site.mathml"]
exclude_patterns = ["README.md", "extra"]

nb_execution_mode = "off"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
highlight_language = "text"

html_theme = "sphinx_book_theme"
html_theme_options = {
    "use_download_button": False,
    "use_fullscreen_button": False,
    "back_to_top_button": False,  # On a phone it would cover a widget's sentence.
    "navbar_persistent": [],
    "footer_content_items": [],
    "secondary_sidebar_items": {"docs/*": ["page-toc"], "notebooks/*": ["page-toc"], "exercises/**": ["page-toc"]},
}
html_context = {"default_mode": "auto"}
html_math_renderer = "mathml"
templates_path = ["templates"]
html_static_path = ["static"]
html_extra_path = ["extra"]
html_css_files = ["book.css"]
html_js_files = ["book.js"]
html_copy_source = html_show_copyright = html_use_index = False
