"""Building the course's web site: a book, JupyterLite, and copies for Colab."""

from workbook.author.site.command import build_site as build_site
from workbook.author.site.pyodide import download as download
from workbook.author.site.settings import Settings as Settings
