"""Numbers and plurals, as sentences and tables give them."""

import pytest

import batchlib as bl
from batchlib import plots
from batchlib.checks import CheckFailed, check
from batchlib.helpers.numeric import several
from batchlib.helpers.table import cell, figure_of, in_full


@pytest.mark.parametrize(
    ("value", "whole", "in_a_sentence", "in_a_table"),
    [
        (2e6, "2,000,000", "2,000,000", "2,000,000"),
        (1999.5, "1,999.5", "2,000", "1,999.5"),
        (0.1 + 0.2, "0.3", "0.3", "0.3"),
        (1.234e-5, "0.00001234", "0.0000123", "0.000012"),
        (-0.0, "0", "0", "0"),
        (1e-15, "1e-15", "1e-15", "1e-15"),
        (float("inf"), "inf", "inf", "inf"),
    ],
)
def test_numbers_are_written_out(value, whole, in_a_sentence, in_a_table):
    assert (in_full(value), figure_of(value), cell(value)) == (whole, in_a_sentence, in_a_table)


def test_counts_take_separators_and_agree_with_their_nouns():
    assert [several(n, "slot") for n in (0, 1, 1024)] == ["0 slots", "1 slot", "1,024 slots"]
    assert plots.padding({"one": [[64] * 16]}).alt == "Rows of real tokens and padding. one: 1,024 positions."
    assert "within 1,000,000 ms" in repr(bl.Timeline([0], [0], [1]).summary(target_ms=1e6))


def test_a_plan_words_its_numbers_plainly():
    work = bl.traffic.poisson(2000, 3000, samples=[2] + [1] * 2999)
    plan = " ".join(repr(bl.plan(work, bl.LinearCost(0.1, 0.1), target_ms=1000)).split())
    assert "a mean of 1.00 samples each" in plan and "a target of 1,000" in plan and "e+0" not in plan


def test_a_finding_writes_a_large_factor_out():
    def too_many(free_bytes, layers, attention_heads, kv_heads, head_dim, value_bytes):
        return 100_000 * (free_bytes // (2 * layers * kv_heads * head_dim * value_bytes))

    with pytest.raises(CheckFailed, match="always 100,000 times"):
        check("kv_capacity", too_many)


def test_a_charts_alt_text_has_a_dip_or_a_peak_that_its_ends_hide():
    lines = {"dip": [32, 20, 32], "rise": [1, 2, 3], "peak": [1, 9, 6]}
    alt = plots.curves([1, 2, 3], lines, title="T", x_label="x", y_label="y").alt
    assert alt.endswith(
        "dip goes from 32 to 32, with a low of 20. rise goes from 1 to 3. peak goes from 1 to 6, with a peak of 9."
    )
