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
.prediction .widget-toggle-button {
  display: block; width: 100%; height: auto; margin: 0 0 4px; padding: 5px 12px;
  font-size: 14px; line-height: 1.4; text-align: left; white-space: normal;
}
.prediction .widget-toggle-button::before { content: "○ "; }
.prediction .widget-toggle-button.mod-active::before { content: "● "; }
.prediction .widget-toggle-button.mod-active { font-weight: bold; }
.prediction button:focus-visible { outline: 2px solid var(--jp-ui-font-color1, black) !important; outline-offset: 1px; }
.prediction img { max-width: 100%; height: auto; }
.prediction summary { cursor: pointer; }
</style>"""


class Ask:
    """Nothing of the answer is on the page until the learner commits, now or rightly on an earlier day."""

    def __init__(self, prediction: Prediction, record: Record) -> None:
        self.prediction, self.record = prediction, record
        self.answer_html = pages.answer(prediction)
        self.committed = False
        self.commit = ui.Button(description="Commit", button_style="primary")
        self.commit.on_click(self._commit)
        self.reply = ui.HTML()
        if prediction.unit is None:
            # Not radio buttons: they need the arrow keys, which JupyterLab takes for moving between cells.
            self.choice = ui.ToggleButtons(options=[option.label for option in prediction.options], value=None)
            controls = ui.VBox([self.choice, self.commit])
        else:
            # Sent key by key, a number's last digits could reach the kernel after the commit.
            self.choice = ui.Text(
                description="Your number", continuous_update=False, style={"description_width": "auto"}
            )
            self.choice.on_msg(self._enter)
            controls = ui.HBox([self.choice, ui.Label(prediction.unit), self.commit])
        self.box = ui.VBox([controls, self.reply], layout=ui.Layout(max_width="800px"))
        self.box.add_class("prediction")

        earlier = record.latest("prediction").get(prediction.name)
        if earlier and earlier.right:
            controls.layout.display = "none"
            self._say(f"<p><b>You had this right:</b> {pages.right_words(prediction)}.</p>{self.answer_html}")
        else:
            self._say("<p>You missed this one last time. Try it again.</p>" if earlier else "")

    def _enter(self, *_: object) -> None:
        """Commits on Enter. That is a text box's only message, and the text arrives after it."""

        def commit_once(_: object) -> None:
            self.choice.unobserve(commit_once, "value")
            self._commit()

        self.choice.observe(commit_once, "value")

    def _commit(self, *_: object) -> None:
        if self.committed:
            return
        prediction = self.prediction
        if prediction.unit is None:
            if self.choice.index is None:
                return self._say('<p role="alert">Pick an option first. A guess is fine.</p>')
            said, option = self.choice.value, prediction.options[self.choice.index]
        else:
            number = prediction.read_number(self.choice.value)
            if number is None:
                return self._say('<p role="alert">Type one number first, such as 7 or 2.5. A guess is fine.</p>')
            said, option = prediction.with_unit(f"{number:,.12g}"), prediction.option_for(number)
        self.committed = self.choice.disabled = True
        self.commit.description, self.commit.button_style = "Committed", ""  # Disabled, it would drop the focus.
        self.record.note("prediction", prediction.name, option.right)
        self._say(pages.verdict(prediction, said, option) + self.answer_html)

    def _say(self, html: str) -> None:
        self.reply.value = STYLE + PROSE.format(html)

    def _ipython_display_(self) -> None:
        show(self.box, pages.without_a_kernel(self.prediction, self.answer_html), f"A prediction. {pages.WAKE}")


def show(widget: Any, html: str, text: str) -> None:
    """Displays a widget, with what a viewer that has no kernel shows in its place."""
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    display({VIEW: view, "text/html": html, "text/plain": text}, raw=True)
