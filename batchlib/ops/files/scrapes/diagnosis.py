"""What a window points to, and why."""

from typing import NamedTuple

from batchlib.helpers.table import Tabular

SCRAPE_AGAIN = "Scrape twice more under load, a minute apart, and keep the whole pages."
NO_CHANGE = "The window gives no reason to change a setting."


class Diagnosis(NamedTuple):
    points_to: str | None
    evidence: str
    advice: str
    overloaded: bool = False


AFTER_RESTART = Diagnosis(None, "The counters began again inside the window.", SCRAPE_AGAIN)


class Diagnosed(Tabular):
    """Gives a window its diagnosis. The table leaves that out, so that a learner can try first."""

    def _diagnosis(self) -> Diagnosis:
        raise NotImplementedError

    @property
    def points_to(self) -> str | None:
        """None if the scrapes single out no setting."""
        return self._diagnosis().points_to

    @property
    def evidence(self) -> str:
        return self._diagnosis().evidence

    @property
    def advice(self) -> str:
        return self._diagnosis().advice
