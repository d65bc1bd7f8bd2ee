"""A prediction's choices, verdict and answer, as HTML."""

from html import escape

from markdown_it import MarkdownIt

from workbook import showing
from workbook.lesson.prediction import NUMBER, OTHERWISE, Option, Prediction

WAKE = "To answer, click here and press Shift+Enter."
PLAIN = f"A prediction. {WAKE}"
MARK = "<!--answer-->"  # On both sides of a stored answer.

markdown = MarkdownIt().enable("table")


def verdict(prediction: Prediction, said: str, right: bool) -> str:
    """`said` is empty if all that is known of the learner's answer is whether it was right."""
    words = f"<b>{'Right' if right else 'Not this time'}.</b>"
    if said:
        words += f" You said: {escape(said)}."
    if not (right and said):
        words += f" {_the_answer(prediction)}"
    return _card(words, right, prediction.option_said(said))


def for_a_script(prediction: Prediction) -> dict[str, object]:
    """What the book's script needs, to ask a prediction and give its verdict."""
    options = []
    for option in prediction.options:
        words = "<b>Right.</b>" if option.right else f"<b>Not this time.</b> {_the_answer(prediction)}"
        entry = {"label": option.label, "right": option.right, "verdict": _card(words, option.right, option)}
        options.append(entry | {"range": None if prediction.unit is None else option.range})
    return {"name": prediction.name, "unit": prediction.unit, "number": NUMBER, "options": options}


def _card(words: str, right: bool, option: Option | None) -> str:
    why = markdown.render(option.why) if option else ""
    return showing.card(showing.RIGHT if right else showing.WRONG, f'<p role="status">{words}</p>{why}')


def choices(prediction: Prediction) -> str:
    options = "".join(f"<li>{escape(option.label)}</li>" for option in prediction.options)
    listed = f"<ul>{options}</ul>" if prediction.unit is None else ""
    return f'{listed}<p class="workbook-asking"><i>{WAKE}</i></p>'


def with_a_fold(prediction: Prediction, answer_html: str) -> str:
    """For a reader who has no kernel: the choices, and all else behind a closed fold."""
    tempting = "".join(
        f"<li><b>{escape(prediction.with_unit(option.label))}.</b> {markdown.renderInline(option.why)}</li>"
        for option in prediction.options
        if not option.right and option.label != OTHERWISE
    )
    page = f"{choices(prediction)}<details><summary>Show the answer</summary>"
    page += f"<p>{_the_answer(prediction)}</p>{MARK}{answer_html}{MARK}"
    if tempting:
        page += f"<p>If you said something else:</p><ul>{tempting}</ul>"
    return f"{page}</details>"


def answer_in(folded: str) -> str:
    """The `answer_html` that `with_a_fold` was given."""
    return folded.split(MARK)[1]


def _the_answer(prediction: Prediction) -> str:
    right = next(escape(prediction.with_unit(option.label)) for option in prediction.options if option.right)
    is_range = prediction.unit is not None and " to " in right
    return f"The answer {'lies in the range' if is_range else 'is:'} <b>{right}</b>."
