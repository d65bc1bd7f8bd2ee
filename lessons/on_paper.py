"""What the chapters' quizzes share: small whole numbers, and a picture that can be read off in black and white."""

from base64 import b64encode
from itertools import accumulate
from random import Random

from .pictures import Bar, Rows

WIDTH, LEFT, ROW = 680, 70, 22  # Pixels.
FILLS = {"wait": "white", "service": "#888"}


def rising(rng: Random, count: int, least_gap: int, most_gap: int) -> list[int]:
    """Times in order, of which the first is a gap after 0."""
    return list(accumulate(rng.randint(least_gap, most_gap) for _ in range(count)))


def on_a_grid(rows: Rows, x_label: str, unit: int = 1) -> str:
    """An image with a line at every `unit`. Its alt text has the same numbers, for a screen reader."""
    last = int(max(bar.start + bar.width for row in rows.values() for bar in row)) + unit
    scale, bottom = (WIDTH - LEFT - 15) / last, ROW * len(rows) + 4
    shapes = ['<rect width="100%" height="100%" fill="white"/>']
    for value in range(0, last + 1, unit):
        x, shade = LEFT + value * scale, "#ccc" if value % (5 * unit) else "#666"
        shapes.append(f'<path d="M{x:.1f} 0V{bottom}" stroke="{shade}" stroke-width="0.7"/>')
        if unit == 1 or value % (2 * unit) == 0:  # Longer numbers need more room.
            shapes.append(f'<text x="{x:.1f}" y="{bottom + 12}" font-size="10">{value}</text>')
    for at, (name, row) in enumerate(rows.items()):
        y = ROW * at + 13
        shapes.append(f'<text x="{LEFT - 8}" y="{y + 4}" text-anchor="end">{name}</text>')
        shapes += [_shape(bar, LEFT + bar.start * scale, y, bar.width * scale) for bar in reversed(row)]
    shapes.append(f'<text x="{(LEFT + WIDTH) // 2}" y="{bottom + 28}">{x_label}</text>')
    size, font = (
        f'width="{WIDTH}" height="{bottom + 34}"',
        'font-family="sans-serif" font-size="12" text-anchor="middle"',
    )
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>{"".join(shapes)}</svg>'
    alt = " ".join(f"{name}: {', '.join(map(_in_words, row))}." for name, row in rows.items())
    return f'<p><img alt="{alt}" src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"></p>'


def _shape(bar: Bar, x: float, y: int, width: float) -> str:
    if bar.look == "dot":
        return f'<circle cx="{x:.1f}" cy="{y}" r="4"/>'
    return f'<rect x="{x:.1f}" y="{y - 6}" width="{width:.1f}" height="12" fill="{FILLS[bar.look]}" stroke="black"/>'


def _in_words(bar: Bar) -> str:
    if bar.look == "dot":
        return f"a dot at {bar.start:g}"
    return f"{'an empty' if bar.look == 'wait' else 'a grey'} bar from {bar.start:g} to {bar.start + bar.width:g}"
