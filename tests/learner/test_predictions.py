import re
from html import escape

import pytest

import batchlib as bl
from batchlib import study
from batchlib.course import COURSE
from tests.support.course import ROOT, cell, read
from workbook import lesson, material
from workbook.errors import InputError
from workbook.record import Record

EVERY = [
    pytest.param(chapter, prediction, id=prediction.name)
    for chapter, source in COURSE.chapters.items()
    for prediction in lesson.predictions(source / "lesson.md")
]
EXAMPLE = re.search(r"````markdown\n(.*?)```python", (ROOT / "docs/authoring.md").read_text(encoding="utf-8"), re.S)[1]
EXAMPLE += "Because.\n<!-- #endregion -->\n"


def ask(name, folder):
    return lesson.Ask(lesson.find(COURSE, name), lesson.stored_answer(COURSE, name), Record(folder))


def said(widget):
    return widget.reply.value.partition("</style>")[2]


def signs(widget):
    return "".join(button.description[0] for button in widget.buttons.values())


def test_one_click_is_final_and_is_told_why_it_tempted(tmp_path):
    widget = ask("who-is-sooner", tmp_path)
    assert signs(widget) == "○○○" and "<img" not in said(widget)
    widget.buttons["Everyone"].click()
    assert all(words in said(widget) for words in ("Not this time", "no queue to shorten", "<b>Nobody</b>", "<img"))
    widget.buttons["Nobody"].click()
    assert "Not this time" in said(widget) and signs(widget) == "✗○✓"

    reopened = ask("who-is-sooner", tmp_path)
    assert (said(reopened), signs(reopened)) == (said(widget), "✗○✓")
    reopened.again.click()
    assert signs(reopened) == "○○○" and "Nobody" not in said(reopened)
    reopened.buttons["Nobody"].click()
    assert "<b>Right.</b> You said: Nobody." in said(ask("who-is-sooner", tmp_path))


def test_a_number_is_remembered(tmp_path):
    widget = ask("with-a-timeout", tmp_path)
    widget.number.value = "60"
    assert not widget.result, "leaving the box must not commit"
    widget.commit.click()
    reopened = ask("with-a-timeout", tmp_path)
    assert reopened.number.value == "60" and "The service comes on top" in said(reopened)


@pytest.mark.parametrize(("unit", "one"), [("tokens", "1 token"), ("ms", "1 ms"), ("req/s", "1 req/s"), ("%", "1%")])
def test_one_of_a_unit_is_singular_and_reads_back(unit, one):
    prediction = lesson.Prediction("name", "How many?", (), "", unit)
    assert prediction.with_unit("1") == one and prediction.with_unit("11").endswith(unit)
    assert prediction.read_number(one) == 1


@pytest.mark.parametrize(("right", "words"), [("true", "Right."), ("false", "Not this time.")])
def test_a_record_of_format_2_has_the_verdict_without_the_answer(tmp_path, right, words):
    (tmp_path / ".progress.jsonl").write_text(f'\n["prediction", "who-is-sooner", {right}, 1.5]')
    assert f"<b>{words}</b> The answer is: <b>Nobody</b>" in said(ask("who-is-sooner", tmp_path))


@pytest.mark.parametrize(
    ("typed", "reply"),
    [
        *((text, "<b>Right.</b> You said: 112 ms.") for text in ("112", " 112 ms", "112ms", "+112.0")),
        ("184", "124 ms of a full batch"),
        ("1,120", "You said: 1,120 ms. The answer lies in the range <b>110 to 114 ms</b>"),
        ("−3", "Add two things"),
        *(
            (text, "Type one number")
            for text in ("", "112,5", "0,112", "nan", "1 12", "<b>112</b>", "9" * 400, "0.1 s")
        ),
    ],
)
def test_numbers_as_people_type_them(typed, reply):
    widget = ask("with-a-timeout", None)
    widget.number.value = typed
    widget.commit.click()
    assert reply in said(widget)
    assert bool(widget.result) == ("Type one" not in reply)


@pytest.mark.parametrize(("chapter", "prediction"), EVERY)
def test_a_saved_lesson_shows_only_the_options_outside_a_closed_fold(chapter, prediction):
    (output,) = cell(read(material.lesson(chapter)), f"commit-{prediction.name}").outputs
    in_sight, fold = output.data["text/html"].split("<details><summary>Show the answer</summary>")
    options = [] if prediction.unit is not None else [escape(option.label) for option in prediction.options]
    assert list(filter(None, re.split("<[^>]*>", in_sight))) == [*options, lesson.pages.WAKE]
    assert fold.endswith("</details>")
    assert all(len(alt) > 30 for alt in re.findall(r'<img [^>]*alt="([^"]*)"', fold))
    if prediction.unit is not None:  # No range is hidden behind an earlier one.
        for option in prediction.options[:-1]:
            ends = [float(end.replace(",", "")) for end in option.label.split(" to ")]
            assert prediction.option_for(sum(ends) / len(ends)) == option


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[x]", "[ ]", "with \\[x\\] before one"),
        ("  Why this is tempting, and where it goes wrong.\n", "", "why it is tempting"),
        ("Because.", "", "an answer after them"),
        ('"less-traffic"', '"less-traffic" unit="ms"', "takes a number"),
        ('"less-traffic"', '"Less traffic"', "small letters"),
        ("<!-- #endregion -->", "", "end it with"),
    ],
)
def test_an_authors_slip_is_named(tmp_path, old, new, words):
    (path := tmp_path / "lesson.md").write_text(EXAMPLE, encoding="utf-8-sig", newline="\r\n")
    assert [option.label for option in lesson.predictions(path)[0].options] == ["It halves", "It doubles"]
    path.write_text(EXAMPLE.replace(old, new))
    with pytest.raises(InputError, match=words):
        lesson.predictions(path)


def test_an_unknown_name_says_what_to_do():
    with pytest.raises(bl.InputError, match="--update"):
        study.predict("no-such")


@pytest.mark.parametrize("error", [None, bl.InputError("no <network>")])
def test_the_download_button_says_how_it_went(error, monkeypatch):
    def download():
        if error:
            raise error

    shown = []
    monkeypatch.setattr(lesson.stored, "show", lambda widget, *_: shown.append(widget))
    monkeypatch.setattr(study.ops, "is_fetched", lambda: False)
    monkeypatch.setattr(study.ops, "fetch", download)
    assert not study.has_public_data("azure-tails")
    button, news = shown[0].children
    button.click()
    assert news.value.startswith("That did not work: no &lt;network&gt;" if error else "Downloaded.")
