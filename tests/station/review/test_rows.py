from pathlib import Path

import pytest

from station.data.table import edited

PATH = Path("labels.csv")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "file,label,start_s,end_s\na,chirp,0.5,1\n"),
        ("label,who,file\nnone,me,b", "label,who,file,start_s,end_s\nnone,me,b\nchirp,,a,0.5,1\n"),
        ("file\tlabel\tend_s\r", "file\tlabel\tend_s\tstart_s\ra\tchirp\t1\t0.5\r"),
        (
            "\ufeffMast 3;;;\r\nFile;Label;Start (s);End (s)\r\nb;none;0,25;2\r\n",
            "\ufeffMast 3;;;\r\nFile;Label;Start (s);End (s)\r\nb;none;0,25;2\r\na;chirp;0,5;1\r\n",
        ),
        ("file;label;start_s;end_s\nb;none;0.25;2\n", "file;label;start_s;end_s\nb;none;0.25;2\na;chirp;0.5;1\n"),
        ("file,label\nfile,label\n", "file,label,start_s,end_s\nfile,label,start_s,end_s\na,chirp,0.5,1\n"),
        ('file,label,"two\nlines"\n', 'file,label,"two\nlines",start_s,end_s\na,chirp,,0.5,1\n'),
    ],
)
def test_a_row_is_added_in_the_tables_own_style(before, after):
    assert edited(PATH, before, {}, [{"file": "a", "label": "chirp", "start_s": 0.5, "end_s": 1.0}]) == after


def test_rows_are_changed_parted_and_removed_and_the_others_keep_every_byte():
    before = 'Mast 3\r\nfile;label;who\r\n"a"; none;"two\r\nlines"\r\n\r\nb;chirp;me\r\nc;noise\r\nd;hopper'
    changed = {5: [{"end_s": 0.5}, {"label": "none", "start_s": 0.5}], 6: []}
    after = 'Mast 3\r\nfile;label;who;start_s;end_s\r\n"a"; none;"two\r\nlines"\r\n\r\n'
    assert edited(PATH, before, changed) == after + "b;chirp;me;;0,5\r\nb;none;me;0,5;\r\nd;hopper"
