"""A widget for a page that has no kernel: a picture for each position of its main sliders, under each preset."""

from itertools import product
from typing import Any

from batchlib.widgets.scene import Preset, Scene, Values


def deck(scene: Scene) -> dict[str, Any]:
    """The sliders, the presets, and each position's picture and sentence. `workbook.author.site.decks` has the form."""
    presets = [*scene.presets, Preset("Reset", {})]
    main = [slider for slider in scene.sliders if slider.name in scene.main] or scene.sliders[:2]
    options = {}
    for slider in main:
        wanted = [*scene.main.get(slider.name, ()), *((scene.defaults | each.values)[slider.name] for each in presets)]
        is_thinned = bool(scene.main.get(slider.name))
        options[slider.name] = [option for option in slider.options if option in wanted or not is_thinned]

    def others(values: Values) -> Values:
        return {name: value for name, value in values.items() if name not in options}

    settings = []  # Those of the other sliders, which only a preset moves.
    for preset in presets:
        if others(scene.defaults | preset.values) not in settings:
            settings.append(others(scene.defaults | preset.values))

    def position(preset: Preset) -> list[int | None]:
        """None leaves a slider where it is."""
        values = preset.values if preset.keeps_others else scene.defaults | preset.values
        setting = settings.index(others(scene.defaults | values)) if others(values) or not preset.keeps_others else None
        return [setting, *(own.index(values[name]) if name in values else None for name, own in options.items())]

    frames, drawn = {}, {}
    stops = {}  # A step slider stops where its run ends.
    for at in product(range(len(settings)), *(range(len(own)) for own in options.values())):
        chosen = {name: options[name][index] for name, index in zip(options, at[1:], strict=True)}
        values = scene.within_run(settings[at[0]] | chosen)
        if repr(values) not in drawn:
            png, sentence = scene.render(values)
            fixed = [
                f"{slider.label}: {slider.readout(values[slider.name])}"
                for slider in scene.sliders
                if slider not in main
            ]
            drawn[repr(values)] = png, f"{sentence} ({'; '.join(fixed)})" if fixed else sentence
        frames[at] = drawn[repr(values)]
        if values != settings[at[0]] | chosen:
            stops[at] = [at[0], *(own.index(values[name]) for name, own in options.items())]
    return {
        "sliders": {slider.label: list(map(slider.readout, options[slider.name])) for slider in main},
        "presets": {preset.label: position(preset) for preset in presets},
        "frames": frames,
        "stops": stops,
    }
