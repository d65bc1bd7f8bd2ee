"""Different spellings of one whole name: letter case, accents, separators, and "Last, First"."""

import re
import unicodedata
from functools import cache


@cache
def words(text: str) -> tuple[str, ...]:
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return tuple(re.findall(r"[^\W_]+", plain.casefold()))


def letters(text: str) -> str:
    return "".join(words(text))


def first_name_first(name: str) -> tuple[str, ...]:
    last, _, first = name.partition(",")
    return words(first) + words(last)


def same(one: str, other: str) -> bool:
    """Whether two spell one name. "Li, Wei" is both "Wei Li" and "Li Wei", but those two differ."""
    if not words(one):
        return one == other != ""
    if ("," in one) != ("," in other) and words(one) == words(other):
        return True
    return first_name_first(one) == first_name_first(other)


def on_canvas(name: str) -> str:
    """Canvas's downloads write "Bob Smith" and "Smith, Bob" as smithbob."""
    parts = words(name)
    return "".join(parts if "," in name else parts[-1:] + parts[:-1])


def stem(filename: str) -> str:
    return re.sub(r"(?i)(\.ipynb)?\.\w+$", "", filename) or filename
