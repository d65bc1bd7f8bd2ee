"""A scene with its sliders, buttons and sentence, made of core ipywidgets."""

from base64 import b64encode
from collections.abc import Callable, Collection
from contextlib import ExitStack
from html import escape
from typing import Any

import ipywidgets as ui

from batchlib.drawing.marks import Bundle, bundle
from batchlib.drawing.style import CSS_DPI
from batchlib.widgets import frames
from batchlib.widgets.scene import STEP, Preset, Scene, Slider, Values

# Room for three lines, so that the page does not jump as the sentence changes length.
SENTENCE_STYLE = "font-size:1.1em; line-height:1.4; min-height:4.2em; margin:0"

# ipywidgets gives these buttons only an icon. The words follow the icon, which turns from play to pause and back.
# Its Stop would do just what our Rewind does.
PLAY_LABELS = """<style>
.labelled-play.widget-play { width: auto; flex: none; }
.labelled-play.widget-play .jupyter-button { width: auto; flex: none; padding: 0 10px; margin-right: 4px; }
.labelled-play i::after { font-family: var(--jp-ui-font-family, sans-serif); font-style: normal; font-weight: normal; }
.labelled-play .fa-play::after { content: " Play"; }
.labelled-play .fa-pause::after { content: " Pause"; }
.labelled-play .jupyter-button:has(.fa-stop) { display: none; }
.labelled-play.widget-play .jupyter-button:first-child { min-width: 5.5em; }
</style>"""


class Panel(ui.VBox):  # type: ignore[misc]
    """Shows the sliders named in `only`, or all of them, and the picture at `px_per_in`.

    It opens with the sliders at `start`, or at their defaults, and Reset goes back there.
    """

    def __init__(
        self, scene: Scene, only: Collection[str] = (), px_per_in: float = CSS_DPI, start: Values | None = None
    ) -> None:
        self.scene = scene
        self.start = scene.defaults | (start or {})
        self.values = self.scene.within_run(self.start)
        self.by_hand = dict(self.start)  # Where each slider was last dragged to.
        self.on_redraw: Callable[[], None] = lambda: None
        self.player: Any = None
        self.sliders = {slider.name: self._control(slider) for slider in scene.sliders}
        shown = {name: self.sliders[name] for name in self.sliders if name in only or not only}
        presets = [preset for preset in scene.presets if preset.values.keys() <= shown.keys()]
        self.buttons = [self.button(preset) for preset in [*presets, Preset("Reset", self.start)]]
        play_controls = []
        if STEP in shown:
            # In a box of its own, the step slider can be replaced without disturbing a drag of its neighbour.
            self._step_box = ui.Box([shown[STEP]], layout={"width": "379px", "margin": "0"})
            shown[STEP] = self._step_box.add_class("step-holder")
            step = self.sliders[STEP]
            self.player = ui.Play(step.value, min=step.min, max=step.max, interval=450, show_repeat=False)
            # The kernel moves the slider for the play button, so that it cannot run ahead of the picture.
            self.player.observe(lambda change: self._dragged(STEP, change.new), "value")
            play_controls = [ui.HTML(PLAY_LABELS, layout={"display": "none"}), self.player.add_class("labelled-play")]
            self.buttons.insert(0, self.button(Preset("Rewind", {STEP: step.min}, keeps_others=True)))

        width = f"{scene.figure.get_figwidth() * px_per_in:.0f}px"
        row = ui.Layout(flex_flow="row wrap", max_width=width)
        self.button_row = ui.Box(play_controls + self.buttons, layout=row)
        # Without a size of its own, an image stretches to fill its box and blurs.
        self.image = ui.Image(format="url", layout={"width": width, "max_width": "100%", "flex": "none"})
        self.sentence = ui.HTML(layout={"max_width": width})
        super().__init__([ui.Box(list(shown.values()), layout=row), self.button_row, self.image, self.sentence])
        self.move()

    def move(self, **values: Any) -> None:
        """Moves any number of sliders, and redraws once."""
        self.values = self.scene.within_run(self.values | values)
        with ExitStack() as held:  # The page hears of the controls only once the picture is ready.
            for control in filter(None, [*self.sliders.values(), self.player]):
                held.enter_context(control.hold_sync())
            for slider in self.scene.sliders:
                if slider.name == STEP:
                    self._show_step(slider)
                else:
                    self.sliders[slider.name].index = slider.options.index(self.values[slider.name])
            png, sentence = self.scene.render(self.values)
            # Given bare bytes, the page would make a blob of them and fetch it, which takes longer than the drawing.
            self.image.value = b"data:image/png;base64," + b64encode(png)
            self.sentence.value = f'<p role="status" style="{SENTENCE_STYLE}">{escape(sentence)}</p>'
            self.on_redraw()

    def pause(self) -> None:
        if self.player:
            self.player.playing = self.player._playing = False  # Colab's ipywidgets 7 has the second name.

    def button(self, preset: Preset) -> Any:
        def press(_: object) -> None:
            self.pause()
            others = self.values if preset.keeps_others else self.scene.defaults
            self.move(**others | preset.values)

        button = ui.Button(description=preset.label, layout={"width": "auto"})
        button.on_click(press)
        return button

    def deck(self) -> dict[str, Any]:
        return frames.deck(self.scene)

    def _control(self, slider: Slider) -> Any:
        name, value = slider.name, self.values[slider.name]
        look = {"description": slider.label, "style": {"description_width": "110px"}, "layout": {"width": "375px"}}
        if name == STEP:
            control = ui.IntSlider(value, min=slider.options[0], max=self.scene.last_step(self.values), **look)
            control.observe(lambda change: self._dragged(name, change.new), "value")
        else:
            readouts = list(map(slider.readout, slider.options))
            control = ui.SelectionSlider(options=readouts, index=slider.options.index(value), **look)
            control.observe(lambda change: self._dragged(name, slider.options[change.new]), "index")
        return control

    def _dragged(self, name: str, value: Any) -> None:
        if value != self.values[name]:  # If they are equal, it was `move` that moved the control.
            self.by_hand[name] = value
            self.move(**{name: value})

    def _show_step(self, slider: Slider) -> None:
        """A run of another length gets a new slider. If the old one's `max` moved, the End key would not follow."""
        old, last = self.sliders[STEP], self.scene.last_step(self.values)
        if old.max != last:
            self.sliders[STEP] = self._control(slider)
            self._step_box.children = [self.sliders[STEP]]
            old.close()
        self.sliders[STEP].value = self.values[STEP]
        with self.player.hold_trait_notifications():  # Or a lower `max` would count as a move.
            self.player.max, self.player.value = last, self.values[STEP]

    def _repr_mimebundle_(self, **kwargs: Any) -> Bundle:
        data, metadata = bundle(*self.scene.still(self.values))
        return super()._repr_mimebundle_(**kwargs) | data, metadata
