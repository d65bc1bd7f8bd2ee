"""Chapter 1's named mistakes. A docstring is the feedback: a one-line name, then why."""

from workbook.check import worked_solutions

worked = worked_solutions(__file__)

mean_fill_wait = worked["mean_fill_wait"]


def first_wait_as_mean(batch_size: int, rate_per_s: float) -> float:
    """The first request's wait, taken as the mean.

    Only the first request waits that long. The last one does not wait at all, and the others are spread
    evenly between the two.
    """
    return 2 * mean_fill_wait(batch_size, rate_per_s)


def one_gap_too_many(batch_size: int, rate_per_s: float) -> float:
    """B gaps in place of B - 1.

    The clock starts when the first request is already there, so it waits only for the others. How long
    should a batch of one wait?
    """
    return mean_fill_wait(batch_size + 1, rate_per_s)


def wait_in_seconds(batch_size: int, rate_per_s: float) -> float:
    """Seconds in place of milliseconds.

    The rate is per second, so 1 / rate is a gap in seconds. The answer should be in milliseconds.
    """
    return mean_fill_wait(batch_size, rate_per_s) / 1000


def total_wait(batch_size: int, rate_per_s: float) -> float:
    """The total of the waits, taken as the mean.

    A mean is that total divided by the number of requests in the batch.
    """
    return mean_fill_wait(batch_size, rate_per_s) * batch_size


MEAN_FILL_WAIT = [first_wait_as_mean, one_gap_too_many, wait_in_seconds, total_wait]

k_from_timings = worked["k_from_timings"]


def spread_over_all(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """B extra requests in place of B - 1.

    single_ms already pays for the first request. The extra time was caused by the others.
    """
    return k_from_timings(single_ms, batch_size + 1, batch_ms)


def k_in_ms(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """Milliseconds in place of a share.

    You found the milliseconds that each extra request adds. k has no unit: it is that time as a share of
    single_ms.
    """
    return k_from_timings(single_ms, batch_size, batch_ms) * single_ms


def share_of_the_batch(single_ms: float, batch_size: int, batch_ms: float) -> float:
    """The extra time is taken as a share of the batch's time.

    k compares what one extra request adds with what a single request takes, so divide by single_ms.
    """
    return k_from_timings(single_ms, batch_size, batch_ms) * single_ms / batch_ms


K_FROM_TIMINGS = [spread_over_all, k_in_ms, share_of_the_batch]

smallest_stable_batch = worked["smallest_stable_batch"]


def equal_is_stable(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """A load of 1, taken as stable.

    At the size that you return, capacity exactly equals the arrival rate. Such a server never catches up
    after a hiccup, so capacity must be strictly greater.
    """
    return smallest_stable_batch(single_ms, k, rate_per_s * (1 - 1e-12), max_batch)


def backwards(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """The test is the wrong way round: it picks a size that cannot keep up.

    A size keeps up when its capacity is greater than the rate.
    """
    return 1 if 1000 / single_ms < rate_per_s else None


def skips_the_cap(single_ms: float, k: float, rate_per_s: float, max_batch: int) -> int | None:
    """The search stops short of max_batch.

    max_batch itself is an allowed size, and range(1, max_batch) leaves it out.
    """
    return smallest_stable_batch(single_ms, k, rate_per_s, max_batch - 1)


SMALLEST_STABLE_BATCH = [equal_is_stable, backwards, skips_the_cap]


def accepts_nine_gaps() -> list[int]:
    """A batch is given as many gaps as it has requests.

    One claim that you accepted is about the first request's wait. Count the gaps between the first arrival
    and the last.
    """
    return [5, 6]


def accepts_more_traffic() -> list[int]:
    """A bigger batch is taken to serve any rate.

    Each request adds time to its batch however large the batch is. That puts a ceiling on capacity. Where
    is it for this model?
    """
    return [3, 5]


def accepts_amortised() -> list[int]:
    """The batch's time is shared out among its requests.

    One claim that you accepted divides the batch time by the batch size. That is the server's cost per
    request, but can any caller have an answer before the whole batch is done?
    """
    return [3, 6]


WRONG_CLAIMS = [accepts_nine_gaps, accepts_more_traffic, accepts_amortised]

dispatch_time = worked["dispatch_time"]


def waits_out_timeout(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The batch always waits out the timeout.

    The timeout is the longest that a batch may wait. A batch that is full has no reason to stay.
    """
    return arrivals_ms[0] + max_wait_ms


def gives_the_wait(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The first request's wait in place of the dispatch time.

    Return the time on the clock at which the batch leaves, not how long it took to leave.
    """
    return dispatch_time(arrivals_ms, max_batch, max_wait_ms) - arrivals_ms[0]


def timer_from_zero(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The timer starts at time 0.

    max_wait_ms is a duration, not a time on the clock. It starts when the first request arrives.
    """
    return dispatch_time(arrivals_ms, max_batch, max_wait_ms - arrivals_ms[0])


def waits_for_one_more(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The batch waits for one request too many.

    Lists count from 0, so arrivals_ms[max_batch] is the first request that does not fit. Which one fills
    the batch?
    """
    return dispatch_time(arrivals_ms, max_batch + 1, max_wait_ms)


def sees_the_future(arrivals_ms: list[float], max_batch: int, max_wait_ms: float) -> float:
    """The batch leaves early because the list has ended.

    You can see that no more requests are coming, but the server cannot. A batch that is not full waits
    for its timeout.
    """
    return dispatch_time(arrivals_ms, min(max_batch, len(arrivals_ms)), max_wait_ms)


DISPATCH_TIME = [waits_out_timeout, gives_the_wait, timer_from_zero, waits_for_one_more, sees_the_future]
