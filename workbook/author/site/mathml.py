"""A Sphinx extension that writes maths as MathML, which a browser shows with no script and no download."""

from typing import Any

from docutils import nodes
from docutils.utils.math.latex2mathml import tex2mathml


def _write(translator: Any, node: nodes.Element) -> None:
    as_block = isinstance(node, nodes.math_block)
    mathml = tex2mathml(node.astext(), as_block=as_block)
    translator.body.append(f'<div class="formula">{mathml}</div>' if as_block else mathml)
    raise nodes.SkipNode


def setup(app: Any) -> dict[str, bool]:
    app.add_html_math_renderer("mathml", (_write, None), (_write, None))
    return {"parallel_read_safe": True, "parallel_write_safe": True}
