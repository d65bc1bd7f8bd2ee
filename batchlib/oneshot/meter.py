"""Measuring a batch against its cap."""

from collections.abc import Iterable

from batchlib.oneshot.job import Job


class Meter:
    """A batch's size in some unit is the sum of its members' `weights`, times the greatest of their `lengths`.

    Only padded positions have lengths other than 1.
    """

    def __init__(self, job: Job, unit: str) -> None:
        self.weights: list[int] = job.weights(unit).tolist()
        self.lengths = [1] * len(self.weights)
        if unit == "positions" and job.tokens is not None:
            self.weights, self.lengths = job.samples.tolist(), job.tokens.tolist()

    def fitting(self, requests: Iterable[int], cap: int) -> tuple[list[int], bool]:
        """The first of `requests` that fit under `cap` together, and whether that batch is full."""
        members: list[int] = []
        weight = longest = 0
        for request in requests:
            weight += self.weights[request]
            if self.lengths[request] > longest:
                longest = self.lengths[request]
            if weight * longest > cap and members:
                return members, True
            members.append(request)
        return members, weight * longest >= cap


class Tally:
    """The running size of a queue, which saves measuring it at every event."""

    def __init__(self, meter: Meter) -> None:
        self.weights, self.lengths = meter.weights, meter.lengths
        self.weight = 0
        self.longest = 0  # It stays when that request leaves, so it can be too high.

    def add(self, request: int) -> None:
        self.weight += self.weights[request]
        if self.lengths[request] > self.longest:
            self.longest = self.lengths[request]

    def remove(self, request: int) -> None:
        self.weight -= self.weights[request]

    def size_with(self, request: int) -> int:
        return (self.weight + self.weights[request]) * max(self.longest, self.lengths[request])

    def may_reach(self, cap: int) -> bool:
        return self.weight * self.longest >= cap
