"""The sliders and the play button, made of core ipywidgets."""

from typing import Any

import ipywidgets as ui

from batchlib.table import in_full
from batchlib.widgets.scene import Slider

# ipywidgets gives these buttons only an icon. The words follow the icon, which turns from play to pause and back.
PLAY_LABELS = """<style>
.labelled-play.widget-play { width: auto; flex: none; }
.labelled-play.widget-play .jupyter-button { width: auto; flex: none; padding: 0 10px; margin-right: 4px; }
.labelled-play i::after { font-family: var(--jp-ui-font-family, sans-serif); font-style: normal; font-weight: normal; }
.labelled-play .fa-play::after { content: " Play"; }
.labelled-play .fa-pause::after { content: " Pause"; }
.labelled-play .fa-stop::after { content: " Stop"; }
.labelled-play.widget-play .jupyter-button:first-child { min-width: 5.5em; }
</style>"""


def option_slider(slider: Slider) -> Any:
    """Its `index` is a place in the slider's options."""
    labels = [_label(option, slider.unit) for option in slider.options]
    return ui.SelectionSlider(options=labels, index=list(slider.options).index(slider.value), **_look(slider))


def step_slider(slider: Slider, step: int, last: int) -> Any:
    return ui.IntSlider(step, min=slider.options[0], max=last, **_look(slider))


def step_holder() -> Any:
    """A place for the step slider, in which it can be replaced without disturbing a drag of its neighbour."""
    return ui.Box(layout=ui.Layout(width="379px", margin="0")).add_class("step-holder")


def play_button(slider: Slider) -> Any:
    player = ui.Play(slider.value, min=slider.options[0], max=slider.options[-1], interval=450, show_repeat=False)
    player.add_class("labelled-play")
    return player


def play_labels() -> Any:
    return ui.HTML(PLAY_LABELS, layout=ui.Layout(display="none"))


def reading(slider: Slider, value: Any) -> str:
    return f"{slider.label}: {_label(value, slider.unit)}"


def _look(slider: Slider) -> dict[str, Any]:
    return {"description": slider.label, "style": {"description_width": "110px"}, "layout": ui.Layout(width="375px")}


def _label(option: Any, unit: str) -> str:
    if option is None:
        return "none"
    if isinstance(option, str):
        return option
    return f"{in_full(option)} {unit}".strip()
