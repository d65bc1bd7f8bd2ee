"""A server that looks at its queue once per tick of a whole-number clock: slow, and hard to get wrong."""


def tick_by_tick(arrivals, samples, cap, wait, cost, instances):
    """Each request's (dispatch, completion, reason, fill wait), or None if it is rejected."""
    results, fill = [None] * len(arrivals), [0] * len(arrivals)
    queue, free_at, now = [], [0] * instances, 0
    while queue or now <= max(arrivals, default=0):
        queue += [i for i, arrival in enumerate(arrivals) if arrival == now and samples[i] <= cap]
        while queue and min(free_at) <= now:
            full = sum(samples[i] for i in queue) >= cap
            if not full and now - arrivals[queue[0]] < wait:
                break
            batch = []
            while queue and sum(samples[i] for i in batch) + samples[queue[0]] <= cap:
                batch.append(queue.pop(0))
            done = free_at[free_at.index(min(free_at))] = now + cost(sum(samples[i] for i in batch))
            for i in batch:
                results[i] = (now, done, "full" if full else "timeout", fill[i])
        for i in queue:
            fill[i] += min(free_at) <= now
        now += 1
    return results
