"""The two ways in which batchlib refuses its input."""


class InputError(ValueError):
    """A file or an argument cannot be used. The message names the cause."""


class ImpossibleTimeline(ValueError):
    """No server could have produced these times. The message names the request."""
