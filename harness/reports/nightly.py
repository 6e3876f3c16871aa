"""The summary of a nightly: its new rows, changed ranks and failures."""

from collections.abc import Iterator

from harness.pipeline.scheduling import Outcome
from harness.pipeline.tasks import Task
from harness.reports.tables import Report, plain_report

Event = tuple[str, str, str]
"""The kind of event, what it happened to, and a detail."""


def nightly_report(outcome: Outcome) -> Report:
    """Return a table with a row for each thing that happened."""
    tasks = sorted(outcome.recorded, key=lambda task: (task.part.label, task.model.name))
    events = [_recorded(task, outcome) for task in tasks]
    events += _rank_changes(outcome)
    events += outcome.inbox
    events += [("postponed", what, why) for what, why in outcome.postponed]
    events += [("outdated", what, "Submit it again.") for what in outcome.outdated]
    events += [("failure", what, why.partition("\n")[0]) for what, why in outcome.failures]
    return plain_report(("event", "what", "detail"), events, "Nightly")


def _recorded(task: Task, outcome: Outcome) -> Event:
    if task.missing_metrics:
        names = sorted({name for _, name in task.missing_metrics})
        return "new metrics", str(task), ", ".join(names)
    standing = outcome.ranks_after.get((task.model.name, task.part.label))
    if standing is None:
        return "new row", str(task), "unlisted"
    rank = f", rank {standing.rank}" if standing.rank else ""
    return "new row", str(task), f"NSS {standing.mean:.3f}{rank}"


def _rank_changes(outcome: Outcome) -> Iterator[Event]:
    for model, label in sorted(outcome.ranks_before.keys() & outcome.ranks_after.keys()):
        before = outcome.ranks_before[model, label].rank
        after = outcome.ranks_after[model, label].rank
        if before and after and before != after:
            yield "rank change", f"{model} on {label}", f"{before} to {after}"
