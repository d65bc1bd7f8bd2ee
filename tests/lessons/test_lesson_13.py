import re

import pytest

import batchlib as bl
from batchlib import engine, plots, tokens
from tests.support.course import read
from tests.support.figures import accepts, says
from workbook import material

PAGE = " ".join(
    output.get("text") or output.data.get("text/html", "")
    for cell in read(material.lesson("13_your_engine")).cells
    for output in cell.get("outputs", [])
)


def test_tokens_without_a_cache():
    assert accepts("tokens-without-a-cache", sum(range(100, 200)))
    says(13, f"It is {sum(range(100, 200)):,}", "199 tokens are enough")


def test_the_loop_gives_what_alone_gave():
    answer = engine.run(engine.Model.tiny(), [range(11, 17)], 4).output_ids[0]
    assert f"ran [1], answers {answer}" in PAGE and "16 of 16 answers are the same" in PAGE
    assert "slot_mapping    [ 1  6  7 20 21  8  9]" in PAGE
    says(13, "so that is row 21")


def test_the_predictions_show_what_they_claim():
    assert "[6, 1, 1, 1, 1, 1, 1, 13, 1, 1, 1, 1]" in PAGE
    right, wrong = (ids.split(",") for ids in re.findall(r"block 3 (?:left alone|overwritten): +\[(.*?)\]", PAGE))
    assert right[:2] == wrong[:2] and right[2:] != wrong[2:]


def test_the_stored_table_is_no_line():
    one, two, eight = map(int, re.search(r"\{1: (\d+), 2: (\d+), 8: (\d+)", PAGE).groups())
    assert two > 1.5 * one and eight < 1.35 * two


def test_looking_back():
    smol = tokens.ModelShape(135e6, layers=30, kv_heads=3, head_dim=64)
    assert accepts("recall-smol-bytes", 2 * smol.kv_bytes_per_token)
    says(13, f"takes {8192 * 2 * smol.kv_bytes_per_token / 1e6:.0f} MB")
    twice = engine.run(engine.Model.tiny(), [range(32)] * 2, 1, bl.Continuous(1)).generation
    assert accepts("recall-the-same-prompt-again", 32 - twice.cached_tokens[1])


@pytest.mark.parametrize("draw", [plots.block_tables, plots.attention])
def test_a_real_engines_step_can_be_drawn(draw):
    server = engine.Engine(engine.Model.tiny(), bl.Continuous(block_size=4), kv_blocks=16)
    server.scheduler.waiting += [server.request(index, [1, 2, 3, 4, index], 1) for index in range(2)]
    assert re.search(r"B4 (to 8|reads the rows \[0, 1, 2, 3, 8\])", draw(server.scheduler.plan(), 4).alt)
    server.scheduler.waiting.append(server.request(2, range(30), 1))
    with pytest.raises(bl.InputError, match="a drawing holds"):
        draw(server.scheduler.plan(), 4)
