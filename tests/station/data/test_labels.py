"""labels.csv as people save it."""

import csv
import io
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import InputError
from station.data.folder import read_station

CLEAN = "file,label,start_s,end_s,split\na.cs8,chirp,0,0.0015,train\na.cs8,none,0.002,,test\nday 2/b.cs8,noise,,,\n"
EXPECTED = [("chirp", False), (None, False), ("none", True), ("none", True), *[("noise", False)] * 4]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Label two recordings of four 1 ms snapshots each."""
    folder = tmp_path_factory.mktemp("station")
    (folder / "day 2").mkdir()
    for name in ("a.cs8", "day 2/b.cs8"):
        (folder / name).write_bytes(np.random.default_rng(0).normal(0, 20, 16_000).astype(np.int8))
    (folder / "station.toml").write_text(
        'sample_rate_hz = 2e6\nnew_classes = ["Spoofer"]\nlabel_map = {Sweep = "chirp", 0 = "none", unsure = ""}'
    )

    def labelled(text):
        (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return [(entry.label, entry.test) for entry in read_station(folder).entries]

    return labelled


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("0.", "0,"),
        CLEAN.replace("0.0015", '"0,0015"').replace("0.002", "2E-03"),
        CLEAN.upper(),
        CLEAN.replace(",", " ,\N{NO-BREAK SPACE}"),
        "Labels, March,,,\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("/", "\\").replace("a.cs8", ".\\a.cs8"),
        CLEAN.replace(".cs8", ""),
        CLEAN.replace("start_s,end_s", "Start (s),End (s)"),
        CLEAN.replace("noise,,,", "noise"),
        CLEAN.replace("split", "split,remark").replace("train", 'train,"lorry; red,\nfast"'),
        CLEAN.replace("chirp", "sweep").replace("none", "0") + "a.cs8,unsure",
        CLEAN + CLEAN,
    ],
)
def test_spreadsheet_habits_change_nothing(read, text):
    assert read(text) == EXPECTED


def test_new_classes_interference_and_unlabelled_test_rows(read):
    labelled = read("label,file,end_s,split\nspoofer,a.cs8,0.001,\n,a.cs8,,test\ninterference,day 2/b.cs8,,\n")
    assert labelled == [("spoofer", True), *[(None, True)] * 3, *[("interference", False)] * 4]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a.cs8,chrip", "did you mean 'chirp'?"),
        ("a.cs8,unknown", "write 'interference'"),
        ("c.cs8,none", "there is no recording 'c.cs8'"),
        (",none", "the file is not named"),
        ("a.cs8,,,,tset", "did you mean 'test'?"),
        ("a.cs8,none,1 ms", "start_s '1 ms' is not a plain number"),
        ("a.cs8,none,nan", "not a plain number"),
        ('a.cs8,none,0,"1,234"', "ambiguous: write 1.234 or 1234"),
        ("a.cs8,none,0,001,0,002,train", "more values than columns"),
        ("a.cs8,none,0.002,0.001", "is not a span"),
        ("a.cs8,none,0.001,0.0014", "covers the middle of no snapshot"),
        ("a.cs8,none,5,6", "end at 0.004 s"),
        ("a.cs8,pulsed,0.003,0.004", "'pulsed' contradicts 'none'"),
        ("a.cs8,none,0.003,0.004,train", "'train' contradicts 'test'"),
    ],
)
def test_a_bad_row_is_named_with_its_cause(read, row, message):
    with pytest.raises(InputError, match=f"labels.csv, row 5: .*{re.escape(message)}"):
        read(CLEAN + row)


def test_every_fault_of_a_row_is_named(read):
    with pytest.raises(InputError, match=r"(?s)3 problems.*'chrip'.*'tset'.*'c.cs8'"):
        read(CLEAN + "c.cs8,chrip,,,tset")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header row"),
        ("name,class\na.cs8,none", "begin the file with 'file,label'"),
        ("file,label,Label\n", "two 'label' columns"),
        ("file,label,start,end\na.cs8,none,0,0.001", "rename 'start' to 'start_s'"),
        ('file,label,remark\na.cs8,none,"van\nday 2/b.cs8,chirp,\n', "quotation mark"),
        (CLEAN.encode("utf-16"), "save it as 'CSV UTF-8'"),
    ],
)
def test_a_bad_table(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    rows=st.lists(st.tuples(st.sampled_from(["none", "chirp"]), st.integers(0, 16), st.integers(1, 16)), max_size=4),
    delimiter=st.sampled_from(",;\t"),
    point=st.sampled_from(".,"),
)
def test_spans_label_the_snapshots_whose_middle_they_hold(read, rows, delimiter, point):
    """Times are in quarters of a snapshot, so middles lie at 2, 6, 10 and 14."""
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
    writer.writerow(["file", "label", "start_s", "end_s"])
    writer.writerows(
        ["a.cs8", label, *(str(time / 4000).replace(".", point) for time in times)] for label, *times in rows
    )
    said = [{label for label, start, end in rows if start <= middle < end} for middle in (2, 6, 10, 14)]
    all_cover = all({2, 6, 10, 14} & set(range(start, end)) for _, start, end in rows)
    if all_cover and max(map(len, said)) < 2:
        assert [label for label, _ in read(text.getvalue())[:4]] == [next(iter(each), None) for each in said]
    else:
        with pytest.raises(InputError):
            read(text.getvalue())


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(st.lists(st.sampled_from([*',;"\n\r\0\\/.-', "a.cs8", "none", "1e99", "0", "test"]) | st.text(max_size=2)))
def test_no_text_gives_a_traceback(read, pieces):
    with suppress(InputError):
        read(CLEAN + "".join(pieces))


@pytest.fixture(params=["spectrograms", "samples"])
def stacks(request, tmp_path):
    """Label a.npy and b.npy, stacks of three arrays each. An array of samples holds two snapshots."""
    rng, of_samples = np.random.default_rng(0), request.param == "samples"
    for name in "ab":
        np.save(tmp_path / name, rng.normal(size=(3, 4000, 2) if of_samples else (3, 8, 8)).astype(np.float32))
    facts = "sample_rate_hz = 2e6" if of_samples else 'format = "spectrogram-db"\nsnapshot_s = 0.5'
    (tmp_path / "station.toml").write_text(facts)

    def labelled(text):
        (tmp_path / "labels.csv").write_text(text)
        letters = "".join((entry.label or "-")[0] for entry in read_station(tmp_path).entries)
        assert not of_samples or letters[::2] == letters[1::2]
        return letters[::2] if of_samples else letters

    labelled.of_samples = of_samples
    return labelled


def test_an_index_picks_one_array_of_a_stack(stacks):
    assert stacks("file,Index,label\na.npy,1,chirp") == "-c----"
    assert stacks("file,index,label\na,0,none\na,1,chirp\na,2.0,pulsed\nb,,hopper") == "ncphhh"
    assert stacks("file,index,label\na,2,chirp\nb,0,none") == "--cn--"
    assert stacks("file,index,label,start_s\na,2,chirp,0") == "ccc---"


@pytest.mark.parametrize("index", ["3", "-1", "1.5", "first"])
def test_an_index_outside_the_stack_is_refused(stacks, index):
    with pytest.raises(InputError, match=f"row 2: a.npy has no array '{index}': give an index from 0 to 2"):
        stacks(f"file,index,label\na.npy,{index},chirp")


def test_a_column_that_may_be_an_index_or_not_is_never_guessed_at(stacks):
    with pytest.raises(InputError, match=r"'frame' is not read.*all of a.npy: rename it to 'index'"):
        stacks("file,frame,label\na,1,chirp\na,2,chirp")
    counted = "index,file,label\n0,a,chirp\n1,b,none"
    if stacks.of_samples:
        assert stacks(counted) == "cccnnn"
    else:
        with pytest.raises(InputError, match="'index' may only count the rows"):
            stacks(counted)


def test_an_index_beside_samples_may_count_the_rows(read):
    assert read("index,file,label\n0,a.cs8,none\n1,day 2/b.cs8,noise") == [("none", False)] * 4 + [("noise", False)] * 4
    with pytest.raises(InputError, match="'index' is read only for stacks"):
        read("index,file,label\n0,a.cs8,none\n1,a.cs8,none")
