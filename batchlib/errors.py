"""The two ways in which batchlib refuses its input."""

from workbook.errors import InputError as InputError


class ImpossibleTimeline(ValueError):
    """No server could have produced these times. The message names the request."""
