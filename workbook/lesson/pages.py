"""A prediction's answer as HTML, with what its code prints and draws."""

import ast
import io
import re
from contextlib import redirect_stdout
from html import escape

from IPython.core.formatters import DisplayFormatter
from markdown_it import MarkdownIt

from workbook.lesson.prediction import OTHERWISE, Option, Prediction

CODE = re.compile(r"^```python\n(.*?)^```$", re.M | re.S)
WAKE = "To commit to an answer, click the cell above and press Shift+Enter."

_markdown = MarkdownIt().enable("table")


def answer(prediction: Prediction) -> str:
    """The author's answer, with the result of its code in place of the code. The code follows, folded."""
    pieces = CODE.split(prediction.answer)  # Prose and code take turns.
    names: dict[str, object] = {}
    page = [_result(piece, names) if at % 2 else _markdown.render(piece) for at, piece in enumerate(pieces)]
    code = "\n".join(pieces[1::2])
    if code:
        page.append(f"<details><summary>The code behind it</summary><pre>{escape(code)}</pre></details>")
    return "".join(page)


def verdict(prediction: Prediction, said: str, option: Option) -> str:
    words = f"<b>{'Right' if option.right else 'Not this time'}.</b> You said: {escape(said)}."
    if not option.right:
        words += f" {_the_answer(prediction)}"
    return f'<p role="status">{words}</p>{_markdown.render(option.why)}'


def right_words(prediction: Prediction) -> str:
    return next(escape(prediction.with_unit(option.label)) for option in prediction.options if option.right)


def without_a_kernel(prediction: Prediction, answer_html: str) -> str:
    """The options, and all else behind a closed fold."""
    options = "".join(f"<li>{escape(option.label)}</li>" for option in prediction.options)
    tempting = "".join(
        f"<li><b>{escape(prediction.with_unit(option.label))}.</b> {_markdown.renderInline(option.why)}</li>"
        for option in prediction.options
        if not option.right and option.label != OTHERWISE
    )
    page = f"<ul>{options}</ul>" if prediction.unit is None else ""
    page += f"<p><i>{WAKE}</i></p><details><summary>Show the answer</summary>"
    page += f"<p>{_the_answer(prediction)}</p>{answer_html}"
    if tempting:
        page += f"<p>If you said something else:</p><ul>{tempting}</ul>"
    return f"{page}</details>"


def _the_answer(prediction: Prediction) -> str:
    is_range = prediction.unit is not None and " to " in right_words(prediction)
    return f"{'This counts as right' if is_range else 'The answer is'}: <b>{right_words(prediction)}</b>."


def _result(code: str, names: dict[str, object]) -> str:
    """What the code prints, and then the value that it ends on. It shares no name with the notebook."""
    tree, value = ast.parse(code), None
    last = tree.body.pop() if isinstance(tree.body[-1], ast.Expr) else None
    with redirect_stdout(io.StringIO()) as printed:
        try:
            exec(compile(tree, "<prediction>", "exec"), names)
            if isinstance(last, ast.Expr):
                value = eval(compile(ast.Expression(last.value), "<prediction>", "eval"), names)
        except ModuleNotFoundError as error:
            print(f"This result needs {error.name}, which is not installed here.")
    text = printed.getvalue().rstrip()
    return (f"<pre>{escape(text)}</pre>" if text else "") + ("" if value is None else _shown(value))


def _shown(value: object) -> str:
    data, metadata = DisplayFormatter().format(value)
    if "image/png" in data:
        look = metadata["image/png"]
        source = f"data:image/png;base64,{data['image/png']}"
        return f'<p><img src="{source}" alt="{escape(look["alt"])}" width="{look["width"]}"></p>'
    return str(data.get("text/html") or f"<pre>{escape(data['text/plain'])}</pre>")
