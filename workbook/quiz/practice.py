"""Fresh questions for a learner who has no class. It uses only what ipywidgets 7.7 has too."""

from collections.abc import Iterator, Mapping
from html import escape
from itertools import cycle
from random import Random

import ipywidgets as ui

from workbook import lesson, showing
from workbook.course import Course
from workbook.quiz.kinds import Kind, kinds_in
from workbook.quiz.question import BLANK

ASLEEP = "To practise, click here and press Shift+Enter."
UNREAD = '<p role="alert">Fill every box first, with one number or one word.</p>'


class Practice:
    """`chapters` are by their label in the menu, in the order in which they are offered."""

    def __init__(self, course: Course, chapters: Mapping[str, str]) -> None:
        self.course, self.rng, self.turns = course, Random(), dict[str, Iterator[Kind]]()
        self.menu = ui.Dropdown(options=list(chapters.items()), description="Chapter", layout={"width": "560px"})
        self.another = ui.Button(description="New question")
        self.check = ui.Button(description="Check", button_style="primary").add_class("commit")
        self.another.on_click(self._ask)
        self.check.on_click(self._judge)
        self.page, self.reply = ui.VBox(), ui.HTML()
        controls = ui.HBox([self.menu, self.another], layout={"flex_flow": "row wrap"})
        self.box = ui.VBox([controls, self.page], layout={"max_width": "820px"}).add_class("prediction")

    def _ask(self, _: object) -> None:
        """A chapter's kinds of question take turns."""
        chapter = self.menu.value
        if chapter not in self.turns:
            self.turns[chapter] = cycle(kinds_in(self.course, chapter))
        self.question = next(self.turns[chapter]).question(self.rng)
        self.fields, rows = [], []
        for box in self.question.boxes:
            before, after = box.split(BLANK)
            field = ui.Text(description=before, continuous_update=False, style={"description_width": "auto"})
            field.layout.width = f"{len(before) + 12}ch"
            self.fields.append(field)
            rows.append(ui.HBox([field, ui.Label(after)]))
        text = ui.HTML(lesson.as_prose(f"<p><b>{escape(self.question.title)}</b></p>{self.question.html}"))
        self.reply.value = ""
        self.page.children = [text, *rows, self.check, self.reply]

    def _judge(self, _: object) -> None:
        answer = [self.question.read(at, field.value) for at, field in enumerate(self.fields)]
        if not all(answer):
            html = UNREAD
        elif self.question.is_wrong(answer):
            why = lesson.markdown.render(self.question.explanation(answer))
            html = showing.card(showing.WRONG, f'<p role="status"><b>Not this time.</b></p>{why}')
        else:
            html = showing.card(showing.RIGHT, '<p role="status"><b>Right.</b></p>')
        self.reply.value = lesson.as_prose(html)

    def _ipython_display_(self) -> None:
        lesson.show(self.box, f'<p class="workbook-asking"><i>{ASLEEP}</i></p>', ASLEEP)
