"""The sliders, presets and play button."""

import re

import pytest

from batchlib import widgets
from tests.support.course import ROOT
from tests.widgets.reading import NAMES, drag, press, read


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_every_control_changes_the_picture_and_reset_restores_it(name):
    panel = getattr(widgets, name)()
    start = bytes(panel.image.value)
    limits = [axes.axis() for axes in panel.scene.figure.axes]
    *presets, reset = panel.buttons
    for key in panel.sliders:
        pictures = {start}
        for end in (min, max):
            drag(panel, key, end)
            pictures.add(bytes(panel.image.value))
        assert len(pictures) > 1, key
        reset.click()
    for preset in presets:
        preset.click()
        assert panel.image.value != start, preset.description
    assert len(presets) >= 2
    panel.scene.still(panel.values)
    reset.click()
    assert panel.image.value == start
    assert [axes.axis() for axes in panel.scene.figure.axes] == limits


@pytest.mark.parametrize("name", ["slots", "kv_blocks"])
def test_rewind_moves_only_the_step(name):
    panel = getattr(widgets, name)()
    for key in panel.sliders:
        drag(panel, key, min)
    panel.move(step=5)
    before = read(panel).sliders
    press(panel, "Rewind")
    assert read(panel).sliders == before | {"step": panel.sliders["step"].min}


def test_a_shorter_run_pulls_the_step_back():
    panel = widgets.kv_blocks()
    press(panel, "Very tight")
    assert panel.sliders["step"].value == 26
    drag(panel, "blocks", max)
    assert (panel.sliders["step"].value, panel.sliders["step"].max, panel.player.value) == (12, 12, 12)


def test_the_play_button_and_the_step_slider_follow_each_other():
    panel = widgets.slots()
    panel.player.playing = True
    panel.player.value += 1
    assert read(panel).sentence.startswith("After step 19,")
    drag(panel, "step", min)
    assert panel.player.value == 0
    press(panel, "Equal lengths")
    assert not panel.player.playing


def test_cheap_positions_leaves_the_boundaries():
    panel = widgets.buckets()
    panel.move(first=12, second=26)
    press(panel, "Cheap positions")
    assert read(panel).sliders == {"first": 12, "second": 26, "cost": 8}


def test_a_preset_that_a_lesson_names_is_on_one_of_its_widgets():
    for lesson in ROOT.glob("lessons/0[1-8]*/lesson.md"):
        text = lesson.read_text(encoding="utf-8")
        panels = [getattr(widgets, name)() for name in NAMES if f"widgets.{name}(" in text]
        labels = {button.description for panel in panels for button in panel.buttons}
        assert set(re.findall(r"^\d\. Press \*\*(.+?)\*\*", text, re.MULTILINE)) <= labels | {"Play"}, lesson
