"""Order, time and task are kept, no row is misread, and every row is accounted for."""

import gzip

import numpy as np
import pytest
from PIL import Image

from harness.readers.fixation_data import Viewing, from_viewings
from harness.readers.fixations.fixation_files import (
    ReadingOptions,
    parse_columns,
    read_fixation_files,
)
from harness.readers.screen import parse_screen
from harness.support.errors import HarnessError
from tests.readers.parsed_files import read_files

SCREEN = parse_screen("800x600", None, None, None)


@pytest.fixture
def read(tmp_path):
    """Return a function that reads tables, which have a space between rows, from one folder."""
    for folder in ("images", "tables"):
        (tmp_path / folder).mkdir()
    for name in "ab":
        Image.new("1", (800, 600)).save(tmp_path / "images" / f"{name}.png")

    def read(tables, columns="", **options):
        for name, text in (tables if isinstance(tables, dict) else {"t.csv": tables}).items():
            content = text if isinstance(text, bytes) else text.replace(" ", "\n").encode()
            (tmp_path / "tables" / name).write_bytes(content)
        reading = ReadingOptions(parse_columns(columns), **options)
        return read_fixation_files(tmp_path / "images", [tmp_path / "tables"], reading)

    return read


def values(data, name):
    """Return the x, the y or a detail of all fixations, or None if no image has the detail."""
    columns = [{"x": image.x, "y": image.y, **image.details}.get(name) for image in data.images]
    return None if columns[0] is None else np.concatenate(columns).tolist()


INDEXES = {
    "no order is recorded": ("image,x,y a,1,1 a,2,2", "", None),
    "the user vouches for the rows": ("image,x,y a,1,1 a,-9,2 a,3,3", "index=@row", [1, 3]),
    "its own, with a gap": ("image,x,y,index a,1,1,2 a,2,2,4 b,3,3,1 b,4,4,2", "", [2, 4, 1, 2]),
    "counted from 0": ("image,x,y,index a,1,1,0 a,2,2,1 b,3,3,0", "", [1, 2, 1]),
    "pandas' row numbers": ("index,image,x,y 0,a,1,1 1,a,2,2 2,b,3,3 3,b,4,4", "", None),
    "the image's number": ("index,image,x,y 1,a,1,1 1,a,2,2 2,b,3,3 2,b,4,4", "", None),
    "text": ("index,image,x,y DAX,a,1,1 FTSE,a,2,2", "", None),
    "two such columns": ("index,Index,image,x,y 1,2,a,1,1", "", None),
    "named, over a recording": ("n,image,x,y 7,a,1,1 9,a,2,2 10,b,3,3", "index=n", [1, 3, 1]),
    "from times out of order": ("image,x,y,start a,1,1,900 a,2,2,100 a,3,3,500", "", [3, 1, 2]),
    "onsets that start again": (
        "image,x,y,onset_ms,duration_ms a,1,1,0,200 a,2,2,250,200 a,3,3,20,200 a,4,4,300,200",
        "",
        [1, 2, 1, 2],
    ),
    "lost gaze leaves a gap": ("image,x,y,onset_ms a,1,1,0 a,0,0,200 a,3,3,400", "", [1, 3]),
}


@pytest.mark.parametrize("case", INDEXES)
def test_the_index(read, case):
    table, columns, expected = INDEXES[case]
    assert values(read(table, columns, trust_coordinates=True), "index") == expected


def test_named_columns_give_time_and_task(read):
    table = "image,x,y,on,len,group,asked a,50,50,1.234,0.25,A,Why?"
    data = read(table, "onset_s=on,duration_s=len,condition=group,question=asked")
    names = ("onset_ms", "duration_ms", "condition", "question")
    assert [values(data, name) for name in names] == [[1234], [250], ["A"], ["Why?"]]
    with pytest.raises(HarnessError, match="Name seconds as duration_s"):
        read(table, "duration_ms=len")
    with pytest.raises(HarnessError, match="line 2: onset_ms is 'A'"):
        read(table, "onset_ms=group")


def test_unrelated_columns_are_left_alone(read):
    data = read("image,x,y,event,duration,start a,50,50,fixation,0.2,noon a,60,60,cue,0.3,late")
    assert values(data, "x") == [50, 60]
    assert not data.images[0].details


def test_a_detail_that_one_file_lacks_is_unknown_there(read):
    data = read({"1.csv": "image,x,y,condition,onset_ms a,5,5,A,9", "2.csv": "image,x,y a,6,6"})
    assert values(data, "condition") == ["A", ""]
    np.testing.assert_equal(values(data, "onset_ms"), [9, np.nan])


def test_conflicting_categories_are_refused(read):
    with pytest.raises(HarnessError, match="2.csv, line 2: the category of a is 'map'.*'bar'"):
        read({"1.csv": "image,x,y,category a,5,5,bar", "2.csv": "image,x,y,category a,6,6,map"})


def test_every_row_is_accounted_for(read):
    data = read(
        "image,observer,event,x,y a,p,Fixation,50,50 a,p,saccade,60,60 a,p,blink,, a,p,fix,0,0 "
        "image,observer,event,x,y a,q,fixation,900,50 b,q,fixation,70,70"
    )
    assert data.remarks() == [
        "Read 7 rows: 2 kept as fixations, 0 merged into a fixation and 5 dropped.",
        "Dropped 1 rows of saccades.",
        "Dropped 1 rows of blinks.",
        "Dropped 1 rows that repeat the header or are empty in every column that is read.",
        "Dropped 1 fixations at exactly 0,0, which stands for lost gaze.",
        "Dropped 1 fixations off the image.",
        "Found 2 observers and 2 showings of 2 images.",
    ]


def test_published_layouts_have_an_account_too(read, tmp_path):
    viewings = [Viewing("a", "p", np.array([5.0, x]), np.array([5.0, 5.0])) for x in (9, 900)]
    remarks = from_viewings({"a": tmp_path / "images/a.png"}, viewings).remarks()
    assert remarks[0] == "Read 4 rows: 3 kept as fixations, 0 merged into a fixation and 1 dropped."
    assert remarks[-1] == "Found 1 observer and 2 showings of 1 image."


STUDIO = "Timestamp,StimuliName,FixationIndex,MappedFixationPointX,MappedFixationPointY"


def test_a_second_person_does_not_replace_the_first(read):
    rows = " 10,a,1,50,50,p 30,a,1,50,50,p 90,a,2,60,60,p 10,a,1,70,70,q 90,a,2,80,80,q"
    unknown = read(f"{STUDIO},who{rows}")
    assert values(unknown, "x") == [50, 60, 70, 80]
    assert values(unknown, "index") == [1, 2, 1, 2]
    assert "--columns observer=" in " ".join(unknown.remarks())
    assert values(read(f"{STUDIO},user{rows}"), "observer") == ["p", "p", "q", "q"]


def test_people_whose_rows_alternate_are_not_merged(read):
    with pytest.raises(HarnessError, match="line 3: it has the number.*--columns observer="):
        read(f"{STUDIO} 10,a,1,50,50 10,a,1,70,70 90,a,2,60,60 90,a,2,80,80")


def test_fixations_alone_do_not_show_when_the_image_appeared(read):
    assert values(read(f"{STUDIO} 10,a,1,50,50 30,a,1,50,50 90,a,2,60,60"), "onset_ms") is None


def test_a_clock_that_runs_on_gives_no_onsets(read):
    rows = [f"{'aaabbb'[n]},{n},{n}.5,0.5,0.{n + 1}" for n in range(6)]
    data = read(" ".join(["MEDIA_NAME,FPOGID,FPOGS,FPOGX,FPOGY", *rows]), screen=SCREEN)
    assert values(data, "onset_ms") is None
    assert values(data, "index") == [1, 2, 3, 1, 2, 3]


def test_times_that_begin_late_are_onsets_only_on_the_user_s_word(read):
    report = "image,CURRENT_FIX_START,CURRENT_FIX_X,CURRENT_FIX_Y a,9000,50,50 a,9300,60,60"
    assert values(read(report, screen=SCREEN), "onset_ms") is None
    named = read(report, "onset_ms=CURRENT_FIX_START", screen=SCREEN)
    assert values(named, "onset_ms") == [9000, 9300]


def test_other_coordinates_keep_merging_and_filtering(read):
    header = "MediaName,FixationIndex,GazeEventType,gx,gy"
    rows = "a,1,Fixation,50,50 a,1,Fixation,51,51 a,,Saccade,55,55 a,2,Fixation,60,60"
    assert values(read(f"{header} {rows}", "x=gx,y=gy"), "x") == [51, 60]


def test_a_snapshot_has_its_own_fixations(read):
    names = ("eye_movement_type", "eye_movement_type_index", "fixation_X", "fixation_Y")
    header = ",".join(f"Mapped_{name}_[{snapshot}]" for snapshot in "ba" for name in names)
    rows = ",,,,Fixation,1,50,50 ,,,,Fixation,1,50,50 Fixation,1,9,9,,,, ,,,,Fixation,2,60,60"
    columns = "image=@file,x=Mapped fixation X [a],y=Mapped fixation Y [a]"
    assert values(read({"a.csv": f"{header} {rows}"}, columns), "x") == [50, 60]


GAZEPOINT = "MEDIA_NAME,FPOGID,FPOGD,FPOGV,FPOGX,FPOGY a,1,0.2,1,0.5,0.5 a,2,0.3,1,0.25,0.5"


def test_a_gazepoint_folder_counts_each_person_once(read):
    files = {
        "p_fixations.csv": GAZEPOINT,
        "p_all_gaze.csv": f"{GAZEPOINT} a,2,0.3,0,0.9,0.9",
        "q_all_gaze.csv": GAZEPOINT.replace("0.5,0.5", "0.75,0.5"),
        "Data_Summary_export_01-02-24.csv": "Gazepoint,v6",
    }
    data = read(files, screen=SCREEN)
    assert values(data, "observer") == ["p_fixations"] * 2 + ["q_all_gaze"] * 2
    assert "Left out 2 files" in " ".join(data.remarks())


def test_overlapping_exports_count_once(read):
    data = read({"1.csv": GAZEPOINT, "2.csv": f"{GAZEPOINT} a,3,0.2,1,0.75,0.5"}, screen=SCREEN)
    assert values(data, "x") == [400, 200, 600]
    assert values(data, "index") == [1, 2, 3]
    assert data.dropped == {"that an earlier file also has": 2}


def test_two_eyes_are_one_fixation(read):
    data = read(
        "image,eye,onset_ms,duration_ms,x,y a,L,0,200,50,50 a,L,600,200,90,90 "
        "a,R,10,200,54,50 a,R,300,200,70,70 a,R,604,200,0,0"
    )
    rows = zip(values(data, "index"), values(data, "x"), values(data, "onset_ms"), strict=True)
    assert list(rows) == [(1, 52, 5), (2, 70, 300), (3, 90, 602)]
    assert data.account.merged == 2


def test_an_eye_column_may_name_the_eye_that_was_tested(read):
    rows = [
        f"a,{eye},{x},300"
        for eye, step in (("L", 1), ("R", -1))
        for x in range(100, 700, 100)[::step]
    ]
    data = read(" ".join(["image,eye,x,y", *rows]), "index=@row")
    assert values(data, "index") == [1, 2, 3, 4, 5, 6] * 2


def test_eyes_are_paired_on_a_clock_in_seconds(read):
    rows = "a,L,0.1,200,50,50 a,R,0.1,200,52,50 a,L,0.4,200,90,90 a,R,0.4,200,92,90"
    assert values(read(f"image,eye,start,duration,x,y {rows}"), "x") == [51, 91]


def test_eyes_that_number_their_own_samples_are_paired_by_time(read):
    left = "a,L,1,0,50,50 a,L,1,90,50,50 a,L,2,200,90,90 a,L,2,290,90,90"
    table = f"image,eye,n,time,x,y {left} a,R,1,200,92,90 a,R,1,290,92,90"
    assert values(read(table, "fixation=n"), "x") == [50, 91]


def test_an_export_that_was_appended_to_itself_counts_once(read):
    rows = "10,a,1,50,50 30,a,1,50,50 90,a,2,60,60"
    assert values(read(f"{STUDIO} {rows} {STUDIO} {rows}"), "x") == [50, 60]


def test_experiment_builder_s_trial_index_is_passed_over_in_any_case(read):
    report = "trial_index_,trial_index,image,current_fix_x,current_fix_y 1,7,a,50,50"
    assert values(read(report, screen=SCREEN), "trial") == ["7"]


def test_raw_gaze_is_refused_as_such(read):
    rows = [
        f"a,{20 * n + 9 * (n % 3)},{100 + 90 * (n // 30) + n % 3},300,{n // 30}" for n in range(150)
    ]
    table = " ".join(["image,time,x,y,number", *rows])
    with pytest.raises(HarnessError, match="raw gaze samples.*--columns fixation="):
        read(table)
    assert values(read(table, "fixation=number"), "index") == [1, 2, 3, 4, 5]
    with pytest.raises(HarnessError, match=r"raw gaze samples \(LEFT_GAZE_X\)"):
        read("TIMESTAMP,LEFT_GAZE_X,LEFT_GAZE_Y 1,5,5")


def test_a_pattern_finds_the_image_in_a_longer_name(read):
    files = {"TD_a.txt": "x,y 50,50", "ASD_b.txt.gz": gzip.compress(b"x,y\n60,60")}
    with pytest.raises(HarnessError, match="add --image-pattern 'ASD_{image}'"):
        read(files, "image=@file")
    data = read(files, "image=@file", image_pattern="*_{image}")
    assert [(image.image, image.x[0]) for image in data.images] == [("a", 50), ("b", 60)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b"image,x,y\na,5,5\n" * 99)[:-12], "damaged gzip"),
        (b"PAR1 and nothing more", "not a readable Parquet"),
    ],
    ids=["gzip", "Parquet"],
)
def test_a_damaged_file_is_named_as_such(read, content, message):
    with pytest.raises(HarnessError, match=message):
        read(content)


@pytest.mark.parametrize(("image", "question"), [("CAT.png", "How many?"), ("cat", "how\xa0many?")])
def test_another_spelling_is_not_another_showing(tmp_path, image, question):
    table = (
        "image,question,eye,x,y,onset_ms,duration_ms\n"
        "cat,How many?,L,100,200,0,200\n"
        f"{image},{question},R,100,200,0,200\n"
        f"{image},{question},L,500,100,300,200\n"
    )
    (cat,) = read_files(tmp_path, {"all.csv": table}).images
    assert sorted(zip(cat.details["index"], cat.x, strict=True)) == [(1, 100), (2, 500)]


def test_another_spelling_of_a_question_does_not_hide_a_repeated_export(tmp_path):
    table = "image,observer,question,x,y,duration_ms\ncat,a,{0},100,200,90\ncat,a,{0},500,100,80\n"
    files = {"old.csv": table.format("What's up?"), "new.csv": table.format("What\u2019s up?")}
    (cat,) = read_files(tmp_path, files).images
    assert cat.x.tolist() == [100, 500]
