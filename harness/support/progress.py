"""Shows messages and progress bars. They all go to stderr, because stdout is for results."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.filesize import decimal
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from harness.support.escaping import printable

Item = TypeVar("Item")

LOG_INTERVAL_S = 15

console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def note(message: str, style: str | None = None) -> None:
    """Print a message for the user, optionally in a rich style such as "yellow"."""
    console.print(printable(message), style=style)


def format_bytes(count: int) -> str:
    """Return a size as people write it, such as "7.5 MB"."""
    return decimal(count)


@contextmanager
def step(
    title: str, total: int | None = None, in_bytes: bool = False
) -> Iterator[Callable[[int], None]]:
    """Show the progress of a long step, and yield a function that takes the count of items done.

    The main thread draws a bar if stderr is a terminal. Otherwise, lines are printed now and then.
    With `in_bytes`, the counts are shown as sizes.
    """
    if not console.is_terminal or threading.current_thread() is not threading.main_thread():
        yield _log_lines(title, total, format_bytes if in_bytes else "{:,}".format)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn() if in_bytes else TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=console, transient=True) as bar:
        task = bar.add_task(printable(title), total=total)
        yield lambda done: bar.update(task, completed=done)


def track(items: Iterable[Item], title: str, total: int | None) -> Iterator[Item]:
    """Yield the items while showing how many of `total` are done."""
    with step(title, total) as report:
        for done, item in enumerate(items, 1):
            yield item
            report(done)


def _log_lines(title: str, total: int | None, text: Callable[[int], str]) -> Callable[[int], None]:
    """Print the title, and return a function that prints a count at most once an interval."""
    note(title)
    last_line = time.monotonic()

    def report(done: int) -> None:
        nonlocal last_line
        if time.monotonic() - last_line > LOG_INTERVAL_S:
            last_line = time.monotonic()
            note(f"  {text(done)} of {text(total)}" if total else f"  {text(done)}")

    return report
