"""The widget in which a learner commits to a prediction. It uses only what ipywidgets 7.7 has too."""

from typing import Any

import ipywidgets as ui
from IPython.display import display

from workbook.asleep import VIEW
from workbook.lesson import pages
from workbook.lesson.prediction import Prediction
from workbook.record import Record

# A widget's HTML is set for one-line labels. These classes and rules make it read like the lesson around it.
PROSE = '<div class="jp-RenderedHTMLCommon" style="line-height:1.5; font-size:14px; padding:0">{}</div>'
STYLE = """<style>
.prediction .choice {
  width: 100%; height: auto; margin: 0 0 4px; padding: 6px 12px;
  font-size: 14px; line-height: 1.4; text-align: left; white-space: normal;
}
.prediction button:focus-visible { outline: 2px solid var(--jp-ui-font-color1, black) !important; outline-offset: 1px; }
.prediction .widget-hbox { gap: 6px; }
.prediction img { max-width: 100%; height: auto; }
.prediction .workbook-card { margin: 6px 0 12px; }
</style>"""
TINTS = {"○": None, "✓": "#009E7355", "✗": "#E69F0055"}


class Ask:
    """Nothing of the answer is on the page until the learner commits, now or on an earlier day."""

    def __init__(self, prediction: Prediction, answer_html: str, record: Record) -> None:
        self.prediction, self.answer_html, self.record = prediction, answer_html, record
        self.reply, self.result = ui.HTML(), ""
        self.again = ui.Button(description="Ask me again")
        self.again.on_click(self._ask)
        self.buttons = {}
        if prediction.unit is None:
            for option in prediction.options:
                self.buttons[option.label] = ui.Button().add_class("choice")
                self.buttons[option.label].on_click(lambda _, label=option.label: self._commit(label))
        # Sent key by key, a number's last digits could reach the kernel after the commit.
        self.number = ui.Text(description="Your number", continuous_update=False, style={"description_width": "auto"})
        self.commit = ui.Button(description="Commit", button_style="primary").add_class("commit")
        self.commit.on_click(self._read_number)
        controls = list(self.buttons.values()) or [ui.HBox([self.number, ui.Label(prediction.unit), self.commit])]
        self.box = ui.VBox([*controls, self.reply, self.again], layout=ui.Layout(max_width="820px"))
        self.box.add_class("prediction")

        self._ask()
        earlier = record.latest("prediction").get(prediction.name)
        if earlier:
            self.number.value = prediction.without_unit(earlier.said)
            self._reveal(earlier.said, earlier.right)

    def _ask(self, *_: object) -> None:
        self.result, self.number.value, self.number.disabled = "", "", False
        self.commit.description, self.commit.button_style = "Commit", "primary"
        self.again.layout.display = "none"
        self._mark({})
        self._say("")

    def _read_number(self, *_: object) -> None:
        number = self.prediction.read_number(self.number.value)
        if number is not None:
            self._commit(self.prediction.with_unit(f"{number:,.6f}".rstrip("0").rstrip(".")))
        elif not self.result:
            self._say('<p role="alert">Type one number first, such as 7 or 2.5. A guess is fine.</p>')

    def _commit(self, said: str) -> None:
        if not self.result:
            option = self.prediction.option_said(said)
            right = bool(option and option.right)
            self.record.note("prediction", self.prediction.name, right, said)
            self._reveal(said, right)

    def _reveal(self, said: str, right: bool) -> None:
        self.result = pages.verdict(self.prediction, said, right) + self.answer_html
        self.number.disabled = True
        self.commit.description, self.commit.button_style = "Committed", ""  # Disabled, it would drop the focus.
        self.again.layout.display = "none" if right else None
        self._mark({said: "✗"} | {option.label: "✓" for option in self.prediction.options if option.right})
        self._say(self.result)

    def _mark(self, signs: dict[str, str]) -> None:
        for label, button in self.buttons.items():
            sign = signs.get(label, "○")
            button.description, button.style.button_color = f"{sign} {label}", TINTS[sign]

    def _say(self, html: str) -> None:
        self.reply.value = as_prose(html)

    def _ipython_display_(self) -> None:
        show(self.box, self.result or pages.choices(self.prediction), pages.PLAIN)


def as_prose(html: str) -> str:
    return STYLE + PROSE.format(html)


def show(widget: Any, html: str, text: str) -> None:
    """Displays a widget, with what a viewer that has no kernel shows in its place."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({VIEW: view, "text/html": html, "text/plain": text}, raw=True)
