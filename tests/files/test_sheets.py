"""One log, saved in many ways, is one workload."""

import gzip
import json

import pytest

from batchlib import InputError, read_workload

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "arrival_ms,input_tokens,who\n0,12,Zoë\n2.5,1500,b\n1234.125,7,c\n"
JSON = '{"arrival_ms": 0, "input_tokens": 12}\n{"arrival_ms": 2.5, "input_tokens": 1500}\n'
JSON += '{"arrival_ms": 1234.125, "input_tokens": 7}\n'
ARRAY = json.dumps(list(map(json.loads, JSON.splitlines())), indent=2)


def assert_same(path):
    work = read_workload(path)
    assert (work.arrival_ms.tolist(), work.input_tokens.tolist()) == ([0, 2.5, 1234.125], [12, 1500, 7])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [CLEAN, JSON], ids=["csv", "json"])
def test_encodings_and_line_ends(saved, text, encoding, end):
    assert_same(saved(text.replace("\n", end), encoding))


SAME = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "German": "arrival_ms;input_tokens\n0;12\n2,5;1.500\n1.234,125;7",
    "French": "arrival_ms;input_tokens\n0;12\n2,5;1\u202f500\n1\xa0234,125;7",
    "Swiss": "arrival_ms;input_tokens\n0;12\n2.5;1'500\n1’234.125;7",
    "English": 'arrival_ms,input_tokens\n0,12\n2.5,"1,500"\n"1,234.125",7',
    "quoted decimal commas": 'arrival_ms,input_tokens\n0,12\n"2,5",1500\n"1234,125",7',
    "names": CLEAN.replace("arrival_ms,input_tokens", ' "Arrival (ms)" , INPUT TOKENS '),
    "header as a comment": "# " + CLEAN,
    "empty rows": "\n,,\n" + CLEAN.replace("\n", ",\n  \n,,\n"),
    "index column": ",input_tokens,arrival_ms\n#1,12.0,0\n#2,1.5e3,+2.5\n#3,７,1234.125",
    "units in cells": "arrival_ms,input_tokens\n0 ms,12\n2.5ms,1500\n1234.125 ms,7",
    "gzip": gzip.compress(CLEAN.encode("utf-16"), mtime=0),
    "gzip files joined": b"".join(gzip.compress(line.encode(), mtime=0) for line in JSON.splitlines(keepends=True)),
    "JSON array": ARRAY,
    "JSON array on one line": ARRAY.replace("\n", ""),
    "JSON array in an object": f'{{"saved": {{"time": 3}}, "data": {{"requests": {ARRAY}}}}}'.replace("\n", ""),
    "JSON objects of several lines": ARRAY.strip("[]").replace("},", "}"),
    "JSON lists": '{"arrival_ms": [0, 2.5, 1234.125], "input_tokens": [12, 1500, 7], "tags": ["a"]}',
    "nested JSON": JSON.replace('"input_tokens"', '"usage": {"prompt_tokens"').replace("}", "}}"),
    "nested rivals": JSON.replace("}", ', "upstream": {"timestamp": 4, "input_tokens": 9}}'),
    "long cell": CLEAN.replace("Zoë", "x" * 200_000),
    "JSON strings and further keys": JSON.replace("2.5", '"2.5"').replace(": 7", ': 7, "x": []'),
    "short row": CLEAN.replace(",b", ""),
}


@pytest.mark.parametrize("way", SAME)
def test_harmless_differences_are_silent(saved, way):
    assert_same(saved(SAME[way]))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Requests, by time\nDate,2024-03-09\n\n" + CLEAN, "skipped lines 1, 2, above the header"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "skipped line 1, above"),
        (CLEAN + "Total,1519,\n", "skipped a total on line 5"),
        (CLEAN.replace("2.5", "# restart\n2.5"), "skipped a comment on line 3"),
        (CLEAN.replace("2.5", "arrival_ms,input_tokens,who\n2.5"), "repeat of the header on line 3"),
        (CLEAN.replace("Zoë", '"two\nlines"'), "several lines.* at line 2"),
        (f"```csv\n{CLEAN}```", "skipped"),
        (f"```\n// note\n{JSON}```", "skipped a comment on lines 1, 2, 6"),
    ],
)
def test_what_is_skipped_or_assumed_is_announced(saved, text, words):
    with pytest.warns(UserWarning, match=words):
        assert_same(saved(text))


@pytest.mark.parametrize(("delimiter", "cell", "ms"), [(";", "1,500", 1.5), (",", "1,500", 1500), ("\t", "1.500", 1.5)])
def test_the_delimiters_custom_settles_a_mark_with_a_warning(saved, delimiter, cell, ms):
    with pytest.warns(UserWarning, match="line 3.*pass decimal="):
        work = read_workload(saved(f'arrival_ms{delimiter}x\n0{delimiter}a\n"{cell}"{delimiter}b'))
    assert work.arrival_ms[1] == ms


def test_a_single_column_keeps_its_decimal_commas(saved):
    assert read_workload(saved("arrival_ms\n0\n2,5\n")).arrival_ms.tolist() == [0, 2.5]


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "inf", "about 3", "1_500", "15 00", "1.5", "-1", "#DIV/0!"])
def test_a_bad_cell_is_named_by_its_line_in_the_file(saved, cell):
    text = "Title\n\n" + CLEAN.replace("Zoë", '"two\nlines"').replace("1500", cell)
    with pytest.raises(InputError, match=r"line 6, column 'input_tokens': .*; correct it"):
        read_workload(saved(text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (" \n", "is empty"),
        ("arrival_ms\n", "no rows of data"),
        ("0,12\n2,15\n", "no header"),
        ("arrival_ms,arrival_ms\n0,1\n", "rename one"),
        (CLEAN.replace("2.5", "#N/A"), "line 3, column 'arrival_ms'"),
        (CLEAN.replace("2.5", "2,5"), "line 3 goes on past the header's last column, 'who'"),
        (CLEAN.replace("Zoë", '"Zoë'), "line 2 or a later one has a quote"),
        (CLEAN.replace("1234.125", '"1234,125"'), "line 4.*with '.' as the decimal mark"),
        (CLEAN.replace("1500", "1.000"), "line 3.*pass decimal="),
        (CLEAN + "1300", "line 5, column 'input_tokens': the value is missing"),
        (JSON[:-9], "line 3, character"),
        ("Title\n" + JSON, "line 1, character 1"),
        (JSON + "[1]", "line 4"),
        (JSON.replace("1500", "null"), "line 2, column 'input_tokens': the value is missing"),
        (JSON.replace("1500", "true"), "line 2, column 'input_tokens'"),
        (JSON.replace(', "input_tokens": 1500', ""), "line 2, column 'input_tokens': the value is missing"),
        (JSON.replace(', "input_tokens": 12', ""), "line 1, column 'input_tokens': the value is missing"),
        (ARRAY[:-9], r"line \d+, character \d+: the JSON is broken or cut short"),
        (ARRAY.replace("1500", '"many"'), "record 2, column 'input_tokens': 'many'"),
        ("[]", "no rows of data"),
        ('[{"arrival_ms": 0}, 3]', "record 2 is not a JSON object"),
        ('{\n"start_ms": 0}', "no array of requests"),
        (CLEAN.encode("utf-16-le"), "without a byte-order mark: save it as UTF-8"),
        ('{"log": [{"seen": 0}, {"seen": 1}]}', "time_column.*'seen'"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged or cut short"),
        (gzip.compress(b"x" * 257 + b"ustar\0", mtime=0), "a tar archive"),
        (b"PK\x03\x04", "save it as CSV"),
    ],
)
def test_a_bad_file_gets_one_line(saved, text, words):
    with pytest.raises(InputError, match=f"my fïle.txt: .*{words}") as caught:
        read_workload(saved(text))
    assert len(str(caught.value).splitlines()) == 1


def test_a_bad_path(tmp_path):
    for path, words in ((tmp_path / "none.csv", "no such file"), (tmp_path, "a folder"), (None, "name of a file")):
        with pytest.raises(InputError, match=words):
            read_workload(path)


def test_the_limits_are_checked_before_any_row(saved):
    with pytest.raises(InputError, match="limit of 5,000,000 lines"):
        read_workload(saved("arrival_ms\nbad\n" + "0\n" * 5_000_000))
    with (huge := saved("")).open("wb") as file:
        file.truncate(501_000_000)
    with pytest.raises(InputError, match="has 501 MB, and the limit is 500 MB"):
        read_workload(huge)


@pytest.mark.parametrize(
    ("start", "piece"),
    [
        ("[", "{}," * 11),
        ('{"arrival_ms": [', "0," * 11),
        ("[\n", "{}," * 6 + "\n"),
        ("arrival_ms\n", "0;" * 51),
        ("arrival_ms" + ",x" * 50 + "\n", "0\n"),
    ],
    ids=["array", "lists", "array of many lines", "long row", "wide header"],
)
def test_too_many_values_are_refused_before_they_are_parsed(saved, start, piece):
    with pytest.raises(InputError, match=r"more than the limit of .0,000,000 values"):
        read_workload(saved(gzip.compress((start + piece * 1_000_000).encode(), 1)))


def test_the_limit_applies_after_unpacking(saved):
    with pytest.raises(InputError, match="too large once unpacked"):
        read_workload(saved(gzip.compress(b"0" * 1_000_000) * 501))


def test_an_object_that_is_keyed_by_ids_makes_no_columns(saved):
    lines = [json.dumps({"arrival_ms": at, "seen": {f"id{at}": 1}}) for at in range(2000)]
    assert len(read_workload(saved("\n".join(lines)))) == 2000


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252", "shift_jis", "gbk"])
@pytest.mark.parametrize("note", ["\x1b[31m😀\x1b[0m", "€ 5 – “q”", "日本語のテキスト", "<meta charset=big5>"])
def test_no_text_in_another_column_spoils_a_log(saved, encoding, note):
    assert_same(saved(CLEAN.replace("Zoë", note * 30).encode(encoding, "replace")))


@pytest.mark.parametrize("bad", [6, 8, 700])
def test_lines_are_counted_past_cells_of_several(saved, bad):
    rows = ['5,1,"two\nlines"' if at % 100 == 7 else "5,1,x" for at in range(800)]
    rows[bad] = "5,oops,x"
    text = "arrival_ms,input_tokens,who\n" + "\n".join(rows)
    line = text[: text.index("oops")].count("\n") + 1
    with pytest.raises(InputError, match=f"line {line}, column 'input_tokens': 'oops'"):
        read_workload(saved(text))
    objects = ['{"arrival_ms": 5}'] * 800
    objects[bad] = '{"arrival_ms": "oops"}'
    with pytest.raises(InputError, match=f"line {bad + 1}, column 'arrival_ms': 'oops'"):
        read_workload(saved("\n".join(objects)))
