"""Data sets as they are published: real samples where we have them, and small imitations."""

import csv
import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from harness.store.opening import stored_parts
from harness.store.part_files import load_fixations
from harness.store.workspace import Workspace

OWN = ("--domain", "natural", "--ppd", 10)


def write_blank_image(path, size=(40, 30), colour="white", **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, colour).save(path, **options)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def fixation_matrix(*cells):
    matrix = np.zeros((30, 40), np.uint8)
    matrix[tuple(np.transpose(cells))] = 1
    return matrix


def add_and_load(cli, name, *arguments):
    cli("dataset", "add", name, *arguments)
    workspace = Workspace(cli.home)
    images = [
        i for part in stored_parts(workspace, [name]) for i in load_fixations(workspace, part)
    ]
    return {
        image.image: list(zip(image.x.tolist(), image.y.tolist(), strict=True)) for image in images
    }


def counts(cli, *arguments):
    rows = cli.rows("dataset", "add", *arguments)
    return {
        row["part"]: (int(row["images"]), int(row["fixations"]), row["observers"]) for row in rows
    }


def test_real_osie(cli, shared):
    assert counts(cli, "osie", "--from", shared / "data/osie") == {
        "open": (500, 69_876, "15"),
        "held-out": (200, 98_321 - 69_876, "15"),
    }
    first = load_fixations(Workspace(cli.home), stored_parts(Workspace(cli.home))[0])[0]
    assert first.image == "1501"


def test_real_stockchart(cli, shared):
    result = cli("dataset", "add", "stockchart", "--from", shared / "data/stockchart")
    assert f"Dropped {76_030 - 74_943:,} fixations off the image" in result.err
    held_out, opened = stored_parts(Workspace(cli.home))
    assert (opened.images, held_out.images, opened.fixations + held_out.fixations) == (
        100,
        50,
        74_943,
    )
    assert load_fixations(Workspace(cli.home), opened)[-1].image == "3579"


def test_real_samples(cli, shared):
    data = shared / "data"
    with (data / "taskvis/images.csv").open() as file:
        for shade, row in enumerate(csv.DictReader(file)):
            size = (int(row["width"]), int(row["height"]))
            write_blank_image(f"charts/{row['filename']}", size, (8 * shade, 0, 0))
    taskvis = counts(
        cli, "t", "--layout", "taskvis", "--from", "charts", "--fixations", data / "taskvis"
    )
    assert taskvis == {"held-out": (20, 72_350, "47"), "open": (10, 31_156, "47")}
    write_blank_image("one/whoQ41_1.png", (1000, 675))
    massvis = counts(cli, "massvis", "--from", "one", "--fixations", data / "massvis-layout")
    assert massvis == {"held-out": (1, 640, "17")}
    assert counts(cli, "m", "--layout", "mit1003", "--from", data / "layouts/mit") == {
        "held-out": (1, 259, "")
    }
    assert counts(cli, "salicon", "--from", data / "layouts/salicon")["held-out"][:2] == (
        10,
        73_630,
    )
    assert cli.sql("SELECT kind FROM datasets WHERE name = 'salicon'") == [("mouse",)]


def small_osie(root):
    subjects = [
        {"fix_x": np.array([1, 40], np.uint8), "fix_y": np.array([1.5, 30])},
        {"fix_x": 7.0, "fix_y": 9.0},
    ]
    records = [
        {"img": f"{name}.jpg", "subjects": np.array(subjects, object)} for name in (1001, 1002)
    ]
    for record, colour in zip(records, ("white", "black"), strict=True):
        write_blank_image(f"{root}/data/stimuli/{record['img']}", colour=colour)
    Path(root, "data/eye").mkdir()
    savemat(f"{root}/data/eye/fixations.mat", {"fixations": np.array(records, object)})


def test_osie(cli):
    small_osie("osie")
    assert "has 2 images, and osie has 700" in cli.error("dataset", "add", "osie", "--from", "osie")
    assert add_and_load(cli, "mine", "--layout", "osie", "--from", "osie")["1002"] == [
        (0.5, 1),
        (39.5, 29.5),
        (6.5, 8.5),
    ]


def test_stockchart(cli):
    write_blank_image("s/stimuli/simplified_1280x1024/2912.png")
    write(
        "s/data/simplified/7/1/Event-Data.tsv",
        "System:\tx\n\nTimestamp\tEvent\tDescriptor\t\n100\tImageStart\t2912_2.jpg\n200\tImageEnd\t2912_2.jpg\n",
    )
    write(
        "s/data/simplified/7/1/Fixation-Data.tsv",
        "Study: 1\nFixationIndex\tTimestamp\tMappedFixationPointX\tMappedFixationPointY\n"
        "1\t99\t1\t1\n2\t100\t2\t2\n3\t150\t-4\t3\n4\t201\t4\t4\n",
    )
    assert add_and_load(cli, "mine", "--layout", "stockchart", "--from", "s") == {"2912": [(2, 2)]}


def test_cat2000(cli):
    rotated = Image.Exif()
    rotated[0x0112] = 6
    for category, cell in (("Art", (1, 2)), ("Social", (3, 4))):
        write_blank_image(f"trainSet/Stimuli/{category}/001.jpg", exif=rotated)
        write_blank_image(f"trainSet/Stimuli/{category}/Output/001_SaliencyMap.jpg")
        Path(f"trainSet/FIXATIONLOCS/{category}").mkdir(parents=True)
        savemat(f"trainSet/FIXATIONLOCS/{category}/001.mat", {"fixLocs": fixation_matrix(cell)})
    found = add_and_load(cli, "cat", "--layout", "cat2000", "--from", "trainSet")
    assert found == {"Art_001": [(2.5, 1.5)], "Social_001": [(4.5, 3.5)]}
    assert cli.sql("SELECT ppd, sigma_px FROM datasets") == [(35, 40)]
    staged = Image.open(next(cli.home.glob("stimuli/*/Art_001.*")))
    assert (staged.size, dict(staged.getexif())) == ((40, 30), {})


def test_mit1003_is_thresholded_at_half_range(cli):
    write_blank_image("mit/ALLSTIMULI/street.jpeg")
    write_blank_image("mit/ALLFIXATIONMAPS/street_fixMap.jpg")
    Image.fromarray(255 * fixation_matrix((5, 6), (20, 30))).save(
        "mit/ALLFIXATIONMAPS/street_fixPts.jpg", quality=85
    )
    assert add_and_load(cli, "mit", "--layout", "mit1003", "--from", "mit") == {
        "street": [(6.5, 5.5), (30.5, 20.5)]
    }


def test_fixation_images(cli):
    write_blank_image("images/a.jpg")
    Path("marks").mkdir()
    Image.fromarray(fixation_matrix((5, 6)).astype(bool)).save("marks/a.png")
    arguments = ("--from", "images", "--fixations", "marks", *OWN)
    assert add_and_load(cli, "mine", *arguments) == {"a": [(6.5, 5.5)]}
    Image.linear_gradient("L").resize((40, 30)).save("marks/a.png")
    assert "blurred" in cli.error("dataset", "add", "mine", *arguments)


def test_massvis(cli):
    write_blank_image("charts/who.png")
    write("fixationsByVis/who/enc/ab.csv", "1, 5.5, 6.5, 410\n")
    write("fixationsByVis/who/rec/ab.csv", "1, 9, 9, 410\n")
    write("fixationsByVis/other/enc/ab.csv", "1, 9, 9, 410\n")
    assert add_and_load(cli, "massvis", "--from", "charts", "--fixations", "fixationsByVis") == {
        "who": [(5.5, 6.5)]
    }


def test_taskvis(cli):
    write_blank_image("charts/vis1.png")
    write("t/images.txt", "imageID\tfilename\n3\tvis1.png\n")
    header = "RecordingTimestamp\tFixationIndex\tFixationPointX (MCSpx)\tFixationPointY (MCSpx)\n"
    write("t/fixations/rec_p01_fix_3.tsv", f"{header}12\t1\t35\t27\nDuration\t325\n")
    assert add_and_load(cli, "taskvis", "--from", "charts", "--fixations", "t") == {
        "vis1": [(35, 27)]
    }


@pytest.mark.parametrize(("options", "is_open"), [((), True), (("--held-out", "1"), False)])
def test_taskvis_has_its_own_open_charts_unless_a_fraction_is_given(cli, options, is_open):
    write("t/images.txt", "imageID\tfilename\n3\tthird.png\n4\tfourth.png\n")
    header = "RecordingTimestamp\tFixationIndex\tFixationPointX (MCSpx)\tFixationPointY (MCSpx)\n"
    for number, name in ((3, "third"), (4, "fourth")):
        write_blank_image(f"charts/{name}.png", colour=(number, 0, 0))
        write(f"t/fixations/rec_p01_fix_{number}.tsv", f"{header}12\t1\t35\t2{number}\n")
    cli("dataset", "add", "taskvis", "--from", "charts", "--fixations", "t", *options)
    cli("dataset", "export", "taskvis", "out")
    assert Path("out/held-out/stimuli/fourth.png").exists()
    assert Path("out/open/stimuli/third.png").exists() == is_open


def test_salicon(cli):
    write_blank_image("s/images/train/COCO_7.jpg")
    notes = [{"image_id": "7", "worker_id": "1", "fixations": [[1, 40], [30, 1]]}]
    write(
        "s/annotations/fixations_train.json",
        json.dumps({"images": [{"id": 7, "file_name": "COCO_7.jpg"}], "annotations": notes}),
    )
    assert add_and_load(cli, "salicon", "--from", "s") == {"COCO_7": [(39.5, 0.5), (0.5, 29.5)]}


@pytest.mark.parametrize("as_scanpaths", [False, True])
def test_pysaliency(cli, as_scanpaths):
    write_blank_image("p/stimuli/a.png")
    write_blank_image("p/stimuli/b.png")
    with h5py.File("p/stimuli.hdf5", "w") as stimuli, h5py.File("p/fixations.hdf5", "w") as file:
        if as_scanpaths:
            stimuli["filenames"] = ["stimuli/a.png", "stimuli/b.png"]
            file["train_xs"], file["train_ys"] = [[1, 2], [3, np.nan]], [[4, 5], [6, np.nan]]
            file["train_ns"], file["train_subjects"] = [1, 0], [0, 1]
        else:
            stimuli.attrs["size"] = 2
            stimuli["0"] = stimuli["1"] = np.zeros((30, 40, 3), np.uint8)
            file["x"], file["y"], file["n"], file["subjects"] = (
                [1, 2, 3],
                [4, 5, 6],
                [1, 1, 0],
                [0, 0, 1],
            )
    found = add_and_load(cli, "mine", "--layout", "pysaliency", "--from", "p", *OWN)
    assert list(found.values()) == [[(3, 6)], [(1, 4), (2, 5)]]
