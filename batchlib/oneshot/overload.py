"""Whether a server can keep up with a workload."""

from dataclasses import dataclass

from batchlib.cost import Cost
from batchlib.errors import InputError
from batchlib.oneshot.job import Policy
from batchlib.oneshot.simulator import serve
from batchlib.policy import PolicyFunction
from batchlib.summary import ratio
from batchlib.table import Table, Tabular
from batchlib.workload import Workload, mean_rate_per_s


@dataclass(frozen=True, repr=False)
class Capacity(Tabular):
    """`load` is the arrival rate over the capacity. At 1 or more the server is `overloaded`."""

    rate_per_s: float
    capacity_per_s: float
    load: float
    overloaded: bool

    def _table(self) -> Table:
        rows = [
            ("arrival rate (req/s)", self.rate_per_s),
            ("capacity (req/s)", self.capacity_per_s),
            ("load", self.load),
        ]
        note = "Overloaded: the queue grows for as long as this traffic lasts." if self.overloaded else ""
        return Table((), rows, note)


def capacity(work: Workload, policy: Policy | PolicyFunction, cost: Cost, instances: int = 1) -> Capacity:
    """Compares the mean arrival rate with how fast this server works off a backlog of the same requests.

    That allows for the requests' sizes and the policy's own rule. It is a verdict on the mean: a burst can still
    swamp a server that is not overloaded.
    """
    run = serve(work, policy, cost, instances, backlog=True)
    rate_per_s = mean_rate_per_s(work)
    if not run.served.any():
        raise InputError("this policy serves none of these requests, so it has no capacity for them")
    load = rate_per_s * run.busy_ms / (1000 * len(work) * instances)
    return Capacity(rate_per_s, ratio(rate_per_s, load), load, load >= 1 - 1e-9)
