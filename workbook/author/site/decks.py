"""The book's pictures as files, and its sliders over pictures that were drawn beforehand. book.js moves them.

A deck is a dictionary. Its `sliders` have each one's readouts, by its label. A position is a setting's number, and then the
index of each slider. Its `presets` have a position by their label, and the last is where it starts. Its `frames` have a picture
and a sentence for each position. Any `stops` lead from a position that is out of reach to the nearest one.
"""

import hashlib
import io
import json
import re
from base64 import b64decode
from html import escape
from pathlib import Path
from typing import Any

from PIL import Image

FOLDER = "pictures"
SHOWN_WIDTH = 768
INLINE_PNG = re.compile(r'<img src="data:image/png;base64,([^"]+)" alt="([^"]*)" width="\d+">')
INLINE_SVG = re.compile(r"data:image/svg\+xml;base64,([^\"]+)")


class Pictures:
    """Saves files for the pages that are `depth` folders below the site's top."""

    def __init__(self, top: Path, depth: int) -> None:
        self.folder, self.address = top / FOLDER, f"{'../' * depth}{FOLDER}/"
        self.folder.mkdir(parents=True, exist_ok=True)

    def save(self, content: bytes, kind: str) -> str:
        path = self.folder / f"{hashlib.sha256(content).hexdigest()[:16]}.{kind}"
        if not path.exists():
            path.write_bytes(_with_a_palette(content) if kind == "png" else content)
        return self.address + path.name

    def image(self, png: bytes, escaped_alt: str) -> str:
        """It loads only when it comes near the screen, and has its room from the start."""
        width, height = Image.open(io.BytesIO(png)).size
        size = f'width="{SHOWN_WIDTH}" height="{round(SHOWN_WIDTH * height / width)}"'
        return f'<span class="picture"><img src="{self.save(png, "png")}" alt="{escaped_alt}" {size} loading="lazy"></span>'

    def moved_out(self, html: str) -> str:
        html = INLINE_PNG.sub(lambda found: self.image(b64decode(found[1]), found[2]), html)
        return INLINE_SVG.sub(lambda found: self.save(b64decode(found[1]), "svg"), html)

    def sliders(self, deck: dict[str, Any], kind: str = "png") -> str:
        """Without script, this shows only the first picture and its sentence."""
        *_, start = deck["presets"].values()
        frames = {
            "-".join(map(str, at)): (self.save(picture, kind), words) for at, (picture, words) in deck["frames"].items()
        }
        stops = {"-".join(map(str, at)): stop for at, stop in deck.get("stops", {}).items()}
        address = self.save(json.dumps(deck | {"frames": frames, "stops": stops, "start": start}).encode(), "json")
        picture, sentence = deck["frames"][tuple(start)]
        controls = [
            f'<label><span>{escape(label)}</span><input type="range" max="{len(readouts) - 1}" value="{at}" disabled>'
            f"<span>{escape(readouts[at])}</span></label>"
            for (label, readouts), at in zip(deck["sliders"].items(), start[1:], strict=True)
        ]
        buttons = "".join(f'<button type="button" disabled>{escape(label)}</button>' for label in deck["presets"])
        if kind == "png":
            shown = self.image(picture, escape(sentence))
        else:
            played = f'<object data="{self.save(picture, kind)}" aria-label="The requests, played"></object>'
            shown = f'<div class="stage">{played}</div>'
        return (
            f'<div class="deck no-search" data-deck="{address}">{shown}<div class="controls">{"".join(controls)}'
            f'<div class="presets">{buttons}</div></div><p role="status">{escape(sentence)}</p></div>'
        )


def _with_a_palette(png: bytes) -> bytes:
    """A chart has few colours, so this makes it a third of the size."""
    smaller = io.BytesIO()
    Image.open(io.BytesIO(png)).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE, colors=128).save(
        smaller, "png"
    )
    return smaller.getvalue()
