"""Numbers as people write them in a flag."""

import argparse


def tokens(text: str) -> int:
    """vLLM's log writes 41,408."""
    return int(text.replace(",", ""))


def whole_numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected whole numbers such as 1,2,4, not {text!r}") from None
