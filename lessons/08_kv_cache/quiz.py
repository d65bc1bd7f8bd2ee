"""Chapter 8's quiz. quiz.md has the wording."""

from random import Random

from workbook.quiz import Version, broken, listing, require, traced

from . import checks, mistakes

printed = listing(__file__)


def a_preemption(rng: Random) -> Version:
    requests = [(rng.randint(3, 14), rng.randint(4, 6)) for _ in "AB"]
    spare = rng.randint(2, 5)
    kv_tokens, preempted = requests[0][0] + requests[1][0] + spare, spare // 2 + 2  # Together they grow by 2 a step.
    require(max(map(sum, requests)) <= kv_tokens, all(output >= preempted for _, output in requests))
    likely = [mistakes.recomputes_prompt_only, mistakes.victim_starts_over]
    return traced(checks.RUN_ENGINE, (requests, kv_tokens), likely, lambda results: (preempted, *results[1]))


def a_token_budget(rng: Random) -> Version:
    running, first, budget = rng.randint(3, 19), rng.randint(20, 90), rng.choice([128, 160, 200, 256])
    return broken(
        lambda prompt: printed["last_chunk"](running, [first, prompt], budget),
        lambda prompt: mistakes.plan_step([1] * running, [first, prompt], budget, 32)[-1],
        1,
        running=running,
        first=first,
        budget=budget,
    )


def a_model_s_config(rng: Random) -> Version:
    layers, kv_heads, head_dim = rng.choice([20, 24, 30, 32, 40]), rng.choice([2, 4, 8]), rng.choice([64, 128])
    token_kib, length_ki = layers * kv_heads * head_dim // 256, rng.choice([2, 4, 8])  # Two numbers of two bytes.
    free_mib = 1000 * rng.randint(2, 20)
    require(5 <= free_mib // (token_kib * length_ki) <= 40)

    def pick(tokens: int) -> tuple[int, int]:
        return round(1024 * free_mib / tokens), tokens // (1024 * length_ki)

    case = (free_mib * 2**20, layers, 32, kv_heads, head_dim, 2)
    facts = {"free_mib": free_mib, "length": 1024 * length_ki, "request_mib": token_kib * length_ki}
    return traced(checks.KV_CAPACITY, case, [mistakes.keys_only, mistakes.query_heads], pick, **facts)
