"""Small real studies and models, and the command line to run them through."""

import csv
import io
import os
import shutil
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from typer.testing import CliRunner

from harness.cli import app
from harness.models.engine import LEASE_LABEL
from harness.readers.maps.decoding import read_map
from harness.support.errors import HarnessError

SHAPE = (64, 96)
PROCESS = ("--runner", "process")


@dataclass
class Result:
    code: int
    out: str
    err: str


class Cli:
    def __init__(self, home):
        self.home = home

    def run(self, *arguments):
        result = CliRunner().invoke(
            app, list(map(str, arguments)), env={"HARNESS_HOME": str(self.home)}
        )
        if not isinstance(result.exception, HarnessError | SystemExit | None):
            raise result.exception
        message = str(result.exception) if isinstance(result.exception, HarnessError) else ""
        return Result(result.exit_code, result.stdout, result.stderr + message)

    def __call__(self, *arguments):
        result = self.run(*arguments)
        assert result.code == 0, result.err
        return result

    def error(self, *arguments):
        result = self.run(*arguments)
        assert result.code != 0, result.out
        return result.err

    def rows(self, *arguments):
        return list(csv.DictReader(io.StringIO(self(*arguments, "--format", "csv").out)))

    def sql(self, query, *parameters):
        with closing(sqlite3.connect(self.home / "results.sqlite", timeout=60)) as db, db:
            return db.execute(query, parameters).fetchall()

    def spawn(self, *arguments, **options):
        """As a process of its own, to be signalled."""
        return subprocess.Popen(
            [sys.executable, "-m", "harness", *map(str, arguments)],
            env=os.environ | {"HARNESS_HOME": str(self.home)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def ranked(self, part="held-out"):
        """Each model's data sets."""
        found = {}
        query = """SELECT DISTINCT model, dataset FROM leaderboard
                   WHERE part = ? AND origin != 'reference'"""
        for model, dataset in self.sql(query, part):
            found.setdefault(model, set()).add(dataset)
        return found


def write_study(folder, seed=0, images=8, shape=SHAPE, observers=4):
    """Images with one bright spot, and fixations that mostly fall on it."""
    random = np.random.default_rng(seed)
    (folder / "images").mkdir(parents=True)
    lines = ["image,observer,x,y"]
    size = np.array(shape[::-1])
    for number in range(images):
        spot = size * random.uniform(0.25, 0.75, 2)
        y, x = np.indices(shape)
        brightness = 230 * np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / 200)
        pixels = brightness[..., None] + random.integers(0, 25, (*shape, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "images" / f"i{seed}-{number}.png")
        for observer in range(observers):
            points = [*random.normal(spot, 4, (6, 2)), *random.uniform(0, size, (2, 2))]
            for px, py in np.clip(points, 0, size - 0.01):
                lines.append(f"i{seed}-{number},p{observer},{px:.4f},{py:.4f}")
    (folder / "fixations.csv").write_text("\n".join(lines) + "\n")
    return folder / "images", folder / "fixations.csv"


def add_own_set(cli, root, name, domain, *extra, seed=0, ppd=8, images=8):
    stimuli, fixations = write_study(root / name, seed, images)
    arguments = ("--from", stimuli, "--fixations", fixations, "--domain", domain, "--ppd", ppd)
    return cli("dataset", "add", name, *arguments, "--held-out", 0.75, *extra)


def write_model(name, predict="return image[..., 0]", manifest="", prelude="", root=Path()):
    """A model's folder. `predict` is the body of its method."""
    folder = root / name
    folder.mkdir(exist_ok=True)
    (folder / "submission.toml").write_text(f'name = "{name}"\n{manifest}\n')
    (folder / "model.py").write_text(
        "import os, sys, time\nfrom pathlib import Path\nimport numpy as np\n"
        f"{textwrap.dedent(prelude)}\n"
        "class Model:\n"
        "    def __init__(self, device, assets, ppd):\n"
        "        self.device, self.assets, self.ppd = device, assets, ppd\n"
        "    def predict(self, image):\n"
        f"{textwrap.indent(textwrap.dedent(predict), ' ' * 8)}\n"
    )
    return folder.resolve()


def write_maps(cli, folder, make):
    """A map from each staged image of the workspace."""
    folder.mkdir()
    for path in cli.home.glob("stimuli/*/*"):
        np.save(folder / f"{path.stem}.npy", make(np.asarray(Image.open(path), float)[..., 0]))
    return folder


def predicted_maps(cli, model, images, device="cpu"):
    out = Path(f"{model}-{device}")
    cli("predict", model, *PROCESS, "--device", device, "--images", images, "--out", out)
    return {path.stem: read_map(path) for path in out.iterdir()}


def correlation(one, other):
    return np.corrcoef(one.ravel(), other.ravel())[0, 1]


def our_containers(engine):
    """Those that this test run started."""
    found = engine.api.containers(all=True, filters={"label": LEASE_LABEL})
    return [
        one for one in found if one["Labels"][LEASE_LABEL].startswith(os.environ["HARNESS_CACHE"])
    ]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_running(pid):
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return status.returncode == 0 and not status.stdout.strip().startswith("Z")


def add_study(cli, name, folder, *extra):
    """Add the files of `write_study` under this name."""
    files = ("--from", Path(folder, "images"), "--fixations", Path(folder, "fixations.csv"))
    return cli.run("dataset", "add", name, *files, "--domain", "natural", "--ppd", 8, *extra)


def copy_study(source, target, keep=lambda image: True, rename=lambda image: image):
    """Some of the images of `write_study`, with their fixations, perhaps under other names."""
    Path(target, "images").mkdir(parents=True)
    for path in Path(source, "images").iterdir():
        if keep(path.stem):
            shutil.copy(path, Path(target, "images", rename(path.stem) + path.suffix))
    header, *lines = Path(source, "fixations.csv").read_text().splitlines()
    rows = (line.partition(",") for line in lines)
    kept = [f"{rename(image)},{rest}" for image, _, rest in rows if keep(image)]
    Path(target, "fixations.csv").write_text("\n".join([header, *kept]) + "\n")
    return Path(target)


def first(count):
    """Chooses the first images of `write_study`."""
    return lambda image: int(image.partition("-")[2]) < count


def images_in(cli, dataset, part):
    query = """SELECT stimuli_digest FROM parts p JOIN current_datasets d ON d.id = dataset_id
               WHERE d.name = ? AND p.name = ?"""
    folders = [cli.home / "stimuli" / digest[:20] for (digest,) in cli.sql(query, dataset, part)]
    return {path.stem for folder in folders for path in folder.iterdir()}


def stored_files(home):
    """The bytes of every file that only the database can make sense of."""
    patterns = ("private/*.*", "stimuli/*/*", "runs/**/*.*", "submissions/**/*.*")
    return {path: path.read_bytes() for pattern in patterns for path in home.glob(pattern)}


def copy_database(source, target):
    for leftover in target.parent.glob(f"{target.name}*"):
        leftover.unlink()
    with closing(sqlite3.connect(source)) as db, closing(sqlite3.connect(target)) as copy:
        db.backup(copy)


def mean_nss(cli, model, dataset="scenes"):
    query = """SELECT mean FROM leaderboard WHERE model = ? AND dataset = ? AND part = 'held-out'
               AND protocol = 'mit' AND metric = 'nss'"""
    found = cli.sql(query, model, dataset)
    return found[0][0] if found else None


def problems(cli):
    """What `doctor` finds wrong with the workspace."""
    rows = csv.DictReader(io.StringIO(cli.run("doctor", "--format", "csv").out))
    machine = ("Docker", "limits", "disk", "Docker's disk", "Docker's settings")
    return [r["detail"] for r in rows if r["state"] == "problem" and r["what"] not in machine]


def readable_by_others(folder):
    """The files that a user who can enter `folder` can read."""
    for path in folder.iterdir():
        if path.is_dir() and path.stat().st_mode & 0o011:
            yield from readable_by_others(path)
        elif path.is_file() and path.stat().st_mode & 0o044:
            yield path
