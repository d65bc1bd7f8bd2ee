"""What the columns of a log mean. Every log here is made up."""

import json

import pandas as pd
import pytest

from batchlib import InputError, read_workload

pytestmark = pytest.mark.filterwarnings("error")


def json_lines(keys, *rows):
    return "".join(json.dumps(dict(zip(keys.split(), row, strict=True))) + "\n" for row in rows)


def times(*cells, name="time"):
    return "".join(f"{cell};x\n" for cell in (name, *cells))


FORMATS = {
    "Azure": "TIMESTAMP,ContextTokens,GeneratedTokens\r\n2024-03-09 23:59:59.0000001,30,0\r\n"
    "2024-03-10 00:00:01.0000001,1200,7",
    "BurstGPT": "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n"
    "7,A,30,0,30,API log\n9,A,1200,7,1207,API log\n",
    "Vidur": "arrived_at,num_prefill_tokens,num_decode_tokens\n0.1,30,0\n2.1,1200,7\n",
    "Mooncake": json_lines("timestamp input_length output_length hash_ids", (5, 30, 0, [1]), (2005, 1200, 7, [])),
    "Qwen-Bailian": json_lines(
        "chat_id timestamp input_length output_length hash_ids", (1, 5.3, 30, 0, [1]), (2, 7.3, 1200, 7, [])
    ),
    "vLLM": json_lines(
        "input_toks output_toks arrival_time queued_ts first_token_ts last_token_ts",
        (30, 0, 1.7e9, 80.25, 81, 82),
        (1200, 7, 1.7e9 + 9, 82.25, 83, 84),
    ),
    "batchlib": "arrival_ms,input_tokens,output_tokens\n10,30,0\n2010,1200,7\n",
}


@pytest.mark.parametrize("source", FORMATS)
def test_known_formats_need_no_keyword(saved, source):
    work = read_workload(saved(FORMATS[source]))
    assert work.arrival_ms.tolist() == [0, 2000]
    assert (work.input_tokens.tolist(), work.output_tokens.tolist()) == ([30, 1200], [0, 7])


def test_rows_are_sorted_and_ties_keep_their_order(saved):
    rows = [(9 - i % 3, i + 1) for i in range(60)]
    work = read_workload(saved("arrival_ms,samples\n" + "".join(f"{at},{size}\n" for at, size in rows)))
    assert list(zip(work.arrival_ms + 7, work.samples, strict=True)) == sorted(rows)
    assert work.input_tokens is None


@pytest.mark.parametrize(
    ("name", "one", "other"),
    [
        ("time", "2024-03-09 14:05:07.000000001", "2024-03-09 14:05:07.0000001"),
        ("time (s)", "1710000000.000000001", "1710000000.0000001"),
        ("arrivalTimeMs", "1710000000000.000001", "1710000000000.0001"),
        ("Time [µs]", "1710000000000000.001", "1710000000000000.1"),
        ("timestamp_ns", "1710000000000000001", "1710000000000000100"),
    ],
)
def test_nanoseconds_survive(saved, name, one, other):
    assert read_workload(saved(times(other, one, name=name))).arrival_ms.tolist() == [0, 0.000099]


def test_json_numbers_keep_their_digits(saved):
    path = saved('{"time_s": 1710000000.0000001}\n{"time_s": 1710000000.0000002}')
    assert read_workload(path).arrival_ms.tolist() == [0, 0.0001]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2024-03-31T01:59:00+01:00", "2024-03-31T03:00:00+02:00"),
        ("2024-03-30T23:59:00Z", "2024-03-30 18:30:00,0 -0530"),
        ("20240330T235900Z", "2024/03/31 00:00 UTC"),
        ("30.03.2024 23:59", "31.03.2024 00:00"),
        ("3/30/2024 11:59:00 PM", "3/31/2024 12:00:00 AM"),
        ("01/02/2024 11:59 am", "01/02/2024 12:00 pm"),  # On one day, the order makes no difference.
        ("29/Feb/2024:23:59:00 +0000", "Fri, 01 Mar 2024 00:00:00 GMT"),
        ("2024-03-09 14:05:07,250", "2024-03-09 14:06:07.25"),
        ("2024-03-09 14:05:07+01", "2024-03-09 13:06:07 +0000 UTC"),
        ("30 Sept 2024 23:59 +01", "1 Oct 2024 00:00 +01"),
        ("September 30, 2024, 23:59", "2024-Oct-01 0:00"),
    ],
)
def test_dates_a_minute_apart(saved, before, after):
    assert read_workload(saved(times(before, after))).arrival_ms.tolist() == [0, 60_000]


@pytest.mark.parametrize(
    ("text", "keywords", "last_ms"),
    [
        (times(1, 3), {"time_unit": "s"}, 2000),
        (times(1, 3, name="arrivals"), {"time_unit": "us"}, 0.002),
        ("timestamp,input_length,output_length\n1,1,1\n3,1,1", {"time_unit": "ms"}, 2),
        (FORMATS["Vidur"].replace("2.1", "1710000002000").replace("0.1", "1710000000000"), {"time_unit": "ms"}, 2000),
        (times("01/02/2024 00:00", "02/02/2024 00:00"), {"day_first": True}, 86_400_000),
        (times("01/02/2024 00:00", "02/02/2024 00:00"), {"day_first": False}, 31 * 86_400_000),
        (times(0, "1.500", name="arrival_ms"), {"decimal": ","}, 1500),
        (times(0, "1.500", name="arrival_ms"), {"decimal": "."}, 1.5),
        (times(1, 3, name="Zeit (ms)"), {"time_column": "zeit ms"}, 2),
        ("start_ms,created_ms\n1,1\n3,5", {"time_column": "created_ms"}, 4),
        ("time_ms,input_tokens,prompt_tokens\n1,1,1\n3,1,1", {"input_tokens_column": "prompt_tokens"}, 2),
    ],
)
def test_the_error_names_the_keyword_that_settles_it(saved, text, keywords, last_ms):
    with pytest.raises(InputError, match=f"pass {next(iter(keywords))}="):
        read_workload(saved(text))
    assert read_workload(saved(text), **keywords).arrival_ms[-1] == last_ms


@pytest.mark.parametrize(
    ("text", "words", "last_ms"),
    [
        (times(1710000000, 1710000002), "Unix time in s;", 2000),
        (times(1710000000000, 1710000000002), "Unix time in ms;", 2),
        (times(0, 1710000000, name="time_s"), "over a year passes between lines 2 and 3", 1.71e12),
        (FORMATS["Mooncake"].replace("2005", "7.5"), "despite their fractions", 2.5),
        ("arrival_ms,toks\n0,1\n2,1", "did not read 'toks'.*input_tokens_column", 2),
    ],
)
def test_an_assumption_is_announced_to_the_caller(saved, text, words, last_ms):
    with pytest.warns(UserWarning, match=words) as caught:
        assert read_workload(saved(text)).arrival_ms[-1] == last_ms
    assert [each.filename for each in caught] == [__file__]


def test_a_column_can_be_named_or_left_out(saved):
    path = saved("arrival_ms,rows,output_tokens\n0,3,\n")
    work = read_workload(path, samples_column="rows", output_tokens_column=False)
    assert (work.samples.tolist(), work.output_tokens) == ([3], None)


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        (["2024-03-09 14:05", "2024-02-30 14:05"], "has no date from"),
        (["2024-03-09 14:05", "0001-01-01 00:00"], "has no date from"),
        (["2024-03-09 14:05", "2024-03-09 24:05"], "is not a date and time"),
        (["2024-03-09 14:05", "2024-03-09 14:05 EST"], "is not a date and time"),
        (["2024-03-09 14:05", "2024-03-09 14:05 PM"], "12-hour clock"),
        (["2024-03-09 14:05", "2024-03-09 14:05Z"], "has a time zone, unlike line 2"),
        (["13/03/2024 14:05", "03/14/2024 14:05"], "with the day first"),
        (["2024-03-09 14:05", "now"], "is not a date and time"),
        (["2024-03-09 14:05", "03/09/24 14:05"], "has no date from"),
        (["2024-03-09 14:05", "17"], "is not a date and time"),
        (["0", "-1"], "is negative"),
        (["0", "1e19"], "thousands of years"),
        (["0", "1e999"], "too large"),
    ],
)
def test_a_bad_time_is_named(saved, cells, words):
    with pytest.raises(InputError, match=f"line 3, column 'time_s': .*{words}"):
        read_workload(saved(times(*cells, name="time_s")))


@pytest.mark.parametrize(
    "keywords",
    [{"time_unit": "days"}, {"decimal": ";"}, {"day_first": "yes"}, {"time_column": 0}, {"samples_column": "no"}],
)
def test_a_bad_keyword_is_named(saved, keywords):
    with pytest.raises(InputError, match=next(iter(keywords))):
        read_workload(saved(FORMATS["batchlib"]), **keywords)


@pytest.mark.parametrize(
    "times",
    [
        {"arrival_ms": [7.5, 5.25]},
        {"time": pd.to_datetime(["2024-03-09 14:05:00.00225", "2024-03-09 14:05:00.0"])},
        {"time": pd.to_datetime(["2024-03-09 14:05:00.00225", "2024-03-09 14:05:00.0"]).tz_localize("Asia/Kolkata")},
    ],
)
def test_a_dataframe_reads_like_a_file_and_is_left_alone(times):
    frame = pd.DataFrame(times | {"prompt_tokens": [3, 9], "hash_ids": [[4], [4, 5]]}, index=["a", "b"])
    before = frame.copy()
    work = read_workload(frame, prefix_tokens=8)
    assert (work.arrival_ms.tolist(), work.input_tokens.tolist(), work.prefix_ids) == (
        [0, 2.25],
        [9, 3],
        ((4, 5), (4,)),
    )
    pd.testing.assert_frame_equal(frame, before)
    with pytest.raises(InputError, match="the DataFrame: row b, column 'prompt_tokens': the value is missing"):
        read_workload(frame.assign(prompt_tokens=[3, None]))


def test_a_bad_first_time_among_numbers_is_not_taken_for_a_date(saved):
    with pytest.raises(InputError, match="line 2, column 'arrival_ms': 'about 5' is not a number"):
        read_workload(saved("arrival_ms\nabout 5\n6\n7\n"))
