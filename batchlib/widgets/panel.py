"""A scene with its sliders, presets and sentence."""

from base64 import b64encode
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from html import escape
from typing import Any

import ipywidgets as ui

from batchlib.drawing.style import CSS_DPI, bundle
from batchlib.widgets import controls
from batchlib.widgets.scene import REWIND, Scene, Values


class Panel(ui.VBox):  # type: ignore[misc]
    """Shows the sliders named in `only`, or all of them, and the picture at `px_per_in`.

    It opens with the sliders at `start`, or at their defaults, and Reset goes back there.
    """

    def __init__(
        self, scene: Scene, only: Collection[str] = (), px_per_in: float = CSS_DPI, start: Values | None = None
    ) -> None:
        self.scene = scene
        self.start = scene.defaults() | (start or {})
        self.by_hand = dict(self.start)  # Where each slider was last put by hand, and not by a button.
        self.listeners: list[Callable[[], None]] = []  # Called after each redraw.
        self.sliders: dict[str, Any] = {}
        places = {name: self._add_slider(name) for name in scene.sliders}
        shown = {name: place for name, place in places.items() if name in (only or places)}
        presets = {label: values for label, values in scene.presets.items() if values.keys() <= shown.keys()}
        width = f"{scene.figure.get_figwidth() * px_per_in:.0f}px"
        # Without a size of its own, an image stretches to fill its box and blurs.
        self.image = ui.Image(format="url", layout=ui.Layout(width=width, max_width="100%", flex="none"))
        self.sentence = ui.HTML(layout=ui.Layout(max_width=width))
        self._holding = False
        self.buttons = [self._preset(label) for label in presets]
        self.buttons.append(self.button("Reset", lambda: self.start))
        self.slider_row = ui.Box(list(shown.values()), layout=ui.Layout(flex_flow="row wrap", max_width=width))
        self.button_row = ui.Box(self.buttons, layout=ui.Layout(flex_flow="row wrap", max_width=width))
        if scene.plays:
            self.player = controls.play_button(scene.sliders[scene.plays])
            self.player.observe(self._played, "value")
            self.button_row.children = (controls.play_labels(), self.player, *self.buttons)
        super().__init__([self.slider_row, self.button_row, self.image, self.sentence])
        self.move(**self.start)

    @property
    def values(self) -> Values:
        return {name: self._value(name) for name in self.sliders}

    def move(self, **values: Any) -> None:
        """Moves several sliders, and redraws once. A step beyond the end of the run becomes its last step."""
        with ExitStack() as held:  # The page hears of the sliders only once the picture is ready.
            for control in self.sliders.values():
                held.enter_context(control.hold_sync())
            if self.scene.plays:
                held.enter_context(self.player.hold_sync())
            self._place(values)
            self._redraw()

    def pause(self) -> None:
        if self.scene.plays:
            self.player.playing = self.player._playing = False  # Colab's ipywidgets 7 has the second name.

    def button(self, label: str, positions: Callable[[], Values]) -> Any:
        """Makes a button that moves sliders to the `positions` that it is given when pressed."""

        def press(button: object) -> None:
            self.pause()
            self.move(**positions())

        button = ui.Button(description=label, layout=ui.Layout(width="auto"))
        button.on_click(press)
        return button

    def stills(self) -> Iterator[tuple[str, bytes, str]]:
        """For a book, which has no sliders: the label, picture and sentence at the start and at each preset."""
        presets = {label: self._positions(label) for label in self.scene.presets if label != REWIND}
        for label, positions in ({"At first": self.start} | presets).items():
            self.move(**self.start | positions)
            png, sentence = self.scene.render(self.values)
            settings = (controls.reading(self.scene.sliders[name], value) for name, value in self.values.items())
            yield label, png, f"{sentence} ({'; '.join(settings)})"

    def _preset(self, label: str) -> Any:
        return self.button(label, lambda: self._positions(label))

    def _positions(self, preset: str) -> Values:
        values = self.scene.presets[preset]
        return values if preset in self.scene.partial_presets else self.scene.defaults() | values

    def _add_slider(self, name: str) -> Any:
        """Returns what to show for it."""
        if name == self.scene.plays:
            self._step_holder = controls.step_holder()
            self._new_step_slider(self.start[name], self.scene.last_step(self.start))
            return self._step_holder
        self.sliders[name] = controls.option_slider(self.scene.sliders[name])
        self.sliders[name].observe(lambda _: self._dragged(name), "index")
        return self.sliders[name]

    def _new_step_slider(self, step: int, last: int) -> None:
        """A run of another length gets a new slider. If the old one's `max` moved, the End key would not follow."""
        name = self.scene.plays
        old = self.sliders.get(name)
        self.sliders[name] = controls.step_slider(self.scene.sliders[name], step, last)
        self.sliders[name].observe(lambda _: self._dragged(name), "value")
        self._step_holder.children = (self.sliders[name],)
        if old:
            old.close()

    def _value(self, name: str) -> Any:
        if name == self.scene.plays:
            return self.sliders[name].value
        return self.scene.sliders[name].options[self.sliders[name].index]

    def _dragged(self, name: str) -> None:
        if not self._holding:
            self.by_hand[name] = self._value(name)
            self.move()

    def _played(self, change: Any) -> None:
        """The kernel moves the slider for the play button, so that the slider cannot run ahead of the picture."""
        if not self._holding:
            self.move(**{self.scene.plays: change.new})

    def _place(self, values: Values) -> None:
        self._holding = True
        try:
            for name, value in values.items():
                if name != self.scene.plays:
                    self.sliders[name].index = list(self.scene.sliders[name].options).index(value)
            if self.scene.plays:
                self._set_step(values.get(self.scene.plays, self._value(self.scene.plays)))
        finally:
            self._holding = False

    def _set_step(self, step: int) -> None:
        last = self.scene.last_step(self.values)
        step = min(step, last)
        if last == self.sliders[self.scene.plays].max:
            self.sliders[self.scene.plays].value = step
        else:
            self._new_step_slider(step, last)
        self.player.max = last
        self.player.value = step

    def _redraw(self) -> None:
        png, sentence = self.scene.render(self.values)
        # Given bare bytes, the page would make a blob of them and fetch it, which takes longer than the drawing.
        self.image.value = b"data:image/png;base64," + b64encode(png)
        self.sentence.value = f'<p role="status" style="{_SENTENCE}">{escape(sentence)}</p>'
        for listener in self.listeners:
            listener()

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = bundle(*self.scene.still(self.values))
        return super()._repr_mimebundle_(**kwargs) | data, metadata


# Room for three lines, so that the page does not jump as the sentence changes length.
_SENTENCE = "font-size:1.1em; line-height:1.4; min-height:4.2em; margin:0"
