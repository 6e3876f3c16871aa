"""The manual's examples run as they are written."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from harness.cli import app
from harness.models.manifest import Manifest
from harness.store.settings import Settings
from tests.helpers import SHAPE, write_study

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOBII = (
    "Participant name\tPresented Media name\tEye movement type\tEye movement type index\t"
    "Fixation point X (MCSnorm)\tFixation point Y (MCSnorm)"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_a_tobii_export_and_a_new_model_reach_the_leaderboard(cli, engine):
    _, table = write_study(Path())
    lines = [TOBII]
    for index, row in enumerate(table.read_text().splitlines()[1:]):
        image, who, x, y = row.split(",")
        place = f"{float(x) / SHAPE[1]:.4f}\t{float(y) / SHAPE[0]:.4f}"
        lines.append(f"{who}\t{image}.png\tFixation\t{index}\t{place}")
    Path("export.tsv").write_text("\n".join(lines), "utf-8-sig")
    for line in (blocks("data.md", "sh")[0] + blocks("models.md", "sh")[0]).splitlines():
        cli(*shlex.split(line)[1:])
    assert cli.ranked() == {"center": {"my-study"}, "my-model": {"my-study"}}


def test_the_python_examples_run(capsys):
    exec("\n".join(blocks("python.md", "python")), {})
    assert "'nss'" in capsys.readouterr().out


def test_the_settings_shown_are_valid_and_the_defaults(tmp_path):
    path = tmp_path / "example.toml"
    for block in blocks("models.md", "toml"):
        path.write_text(block)
        assert Manifest.from_toml(path).name == "my-model"
    path.write_text(blocks("maintaining.md", "toml")[0])
    assert Settings.from_toml(path) == Settings()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_and_link_exists(page):
    text = page.read_text()
    for line in re.findall(r"(?:^|`)harness ([^`\n#]+)", text, re.M):
        command, words = get_command(app), line.split()
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        options = {
            name
            for parameter in command.params
            for name in (*parameter.opts, *parameter.secondary_opts)
        } | {"--help"}
        assert {word for word in words if word.startswith("--")} <= options, line
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
