"""Taking a log as the traffic that a server must meet."""

from batchlib import traffic
from batchlib.errors import InputError
from batchlib.helpers.numeric import number
from batchlib.workload import Source, Workload, select


def as_demand(work: Workload, source: Source | None, rate_per_s: float | None) -> Workload:
    """The requests at this rate, if one is given. It refuses a log whose times may not be those of its demand."""
    if source and source.unclear_stamp:
        raise InputError(
            f"{source.file}: its times may be when requests began or when they ended; "
            "pass --stamped start or --stamped end (stamped= in Python)"
        )
    is_paced = bool(source and source.closed_loop)
    if rate_per_s is None:
        if source and is_paced:
            raise InputError(
                f"{source.file} is a load test whose clients may have waited for their answers, so its rate is the "
                "tested server's speed and not a demand; give yours with --rate (rate_per_s= in Python)"
            )
        return work
    rate_per_s = number("the rate", rate_per_s, positive=True)
    if is_paced:  # Real callers do not wait for each other.
        work = select(work, slice(None), traffic.poisson(rate_per_s, len(work)).arrival_ms)
    return traffic.rescale(work, rate_per_s)
