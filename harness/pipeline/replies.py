"""This module answers the inbox's entries, with nothing that a team may not know.

A reply has means only if the site could show them, names no other model, and says nothing of why
a run failed on a held-out part: such a run's messages and log could give its images away.
"""

import os
import uuid
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection

from harness.core.choices import PartName, ProtocolName
from harness.core.records import ModelVersion, StoredPart
from harness.pipeline.inbox import InboxEntry, reporting_failure
from harness.pipeline.redacting import redacted
from harness.pipeline.registry import latest_copy_folder, registered_submission
from harness.pipeline.scheduling import Outcome
from harness.pipeline.tasks import Task, version_of
from harness.scoring.protocols import find_metric, metrics_of
from harness.store import entries, teams
from harness.store.datasets import current_parts
from harness.store.publishing import publishable_results
from harness.store.shown import Entry, entries_on
from harness.store.standings import DEFAULT_METRIC
from harness.store.writing import Store
from harness.support.digests import digest
from harness.support.escaping import printable

PROTOCOL = ProtocolName.MIT
TRIED_AGAIN = "Every nightly tries it again, until you send a new version."


class Reply(NamedTuple):
    """What has become of an entry."""

    status: str
    paragraphs: list[str]
    is_final: bool = True
    """Whether the entry needs no further reply."""
    reasons: tuple[str, ...] = ()
    """The causes of a failure, without the logs, which may differ from one night to the next."""


def answer_entries(store: Store, outcome: Outcome, only: Collection[str]) -> None:
    """Write a reply to each entry that has news, now that the nightly has done its work.

    If the nightly was limited to the models in `only`, the entries of the others wait.
    """
    workspace = store.workspace
    for record in sorted(workspace.inbox_entries.glob("*.json")):
        with reporting_failure(f"the reply for {record}", outcome):
            entry = InboxEntry.model_validate_json(record.read_bytes())
            reply = _reply_to(store, entry, outcome, only)
            if reply is None:
                continue
            news = digest(reply.status, reply.reasons)
            if news != entry.answered:
                path = entry.reply(workspace)
                _write(path, _text(store, entry, reply))
                detail = f"{reply.status}: {path.relative_to(workspace.home)}"
                outcome.inbox.append(("reply", str(entry), detail))
            if reply.status == "scored":
                with suppress(OSError):  # The team may have removed it, or put a folder there.
                    entry.kept_zip(workspace).unlink()
            if reply.is_final:
                record.unlink()
            else:
                entry.answered = news
                entry.save(workspace)


def _reply_to(
    store: Store, entry: InboxEntry, outcome: Outcome, only: Collection[str]
) -> Reply | None:
    if not entry.model:
        return Reply("refused", [entry.refusal, "It has used none of your quota."])
    if latest_copy_folder(store.workspace, entry.model).name != entry.copy_name:
        return Reply("replaced", [f"A later version of {entry.model} has taken its place."])
    if only and entry.model not in only:
        return None
    failures = {what: redacted(why, store.workspace) for what, why in outcome.failures}
    if entry.model in failures:
        return _failed([f"{entry.model} could not be started. {failures[entry.model]}"])
    model = version_of(registered_submission(store, entry.model))
    with store.database.read() as db:
        parts = {str(Task(model, part)): part for part in current_parts(db)}
    if failed := {part: failures[task] for task, part in parts.items() if task in failures}:
        return _failed(list(_describe_failures(failed)))
    scores = _scores(store, model, parts.values())
    if waiting := [why for task, why in outcome.postponed if task in parts]:
        # The rest of the quota's message is advice for the maintainer.
        reason = waiting[0].removesuffix(teams.OPEN_PARTS_ADVICE)
        later = "It will run on the held-out parts after that, and this reply will be replaced."
        return Reply("postponed", [f"{reason}{later}", *scores], is_final=False)
    return Reply("scored", scores)


def _failed(paragraphs: list[str]) -> Reply:
    reasons = tuple(sorted(paragraph.partition("\n")[0] for paragraph in paragraphs))
    return Reply("failed", [*paragraphs, TRIED_AGAIN], is_final=False, reasons=reasons)


def _describe_failures(failed: dict[StoredPart, str]) -> Iterator[str]:
    """Yield the parts on which the model failed, and then the cause on the first open one."""
    yield f"It failed on {', '.join(part.label for part in failed)}."
    open_parts = [part for part in failed if part.name is PartName.OPEN]
    if open_parts:
        yield f"On {open_parts[0].label}: {failed[open_parts[0]]}"
    else:
        yield (
            "The cause and the log of a run on a held-out part are not passed on. Look for it "
            "with `harness check`, and see whether the manifest asks for enough memory and time."
        )


def _scores(store: Store, model: ModelVersion, parts: Collection[StoredPart]) -> list[str]:
    """Return a paragraph for each part on which this very version has a row."""
    with store.database.read() as db:
        labels = entries.labels_showing(db, model.name, model.version)
    scored = [part for part in parts if part.label in labels]
    if not scored:
        return []
    with publishable_results(store.workspace, store.database) as db:
        paragraphs = [_describe_row(db, model.name, part) for part in scored]
    return [*paragraphs, f"These are means ± standard errors, under the {PROTOCOL} protocol."]


def _describe_row(db: Connection, model: str, part: StoredPart) -> str:
    rows = entries_on(db, part, PROTOCOL, unlisted=True)
    own = next((row for row in rows if row.model == model), None)
    if own is None:
        return f"{part.label}: withheld, since its means would give held-out images' scores away"
    marks = [mark for mark in own.marks if mark != "unlisted"]
    aside = f" ({', '.join(marks)})" if marks else ""
    lines = [f"{part.label}: {_describe_rank(own, rows)}{aside}"]
    for metric in metrics_of(PROTOCOL):
        if score := own.scores.get(metric.name):
            error = f" ± {score.sem:.3f}" if score.images > 1 else ""
            lines.append(f"  {metric.label:<12}{score.mean:8.3f}{error}")
    return "\n".join(lines)


def _describe_rank(own: Entry, rows: list[Entry]) -> str:
    """Return the row's rank among the listed models, as it is or will be once it is listed."""
    if not own.competes or DEFAULT_METRIC not in own.scores:
        return "no rank"
    rivals = [
        row.scores[DEFAULT_METRIC].mean
        for row in rows
        if row is not own and row.listed and row.competes and DEFAULT_METRIC in row.scores
    ]
    rank = 1 + sum(mean > own.scores[DEFAULT_METRIC].mean for mean in rivals)
    place = f"rank {rank} of {len(rivals) + 1} by {find_metric(PROTOCOL, DEFAULT_METRIC).label}"
    return place if own.listed else f"would {place}, once the maintainers publish it"


def _text(store: Store, entry: InboxEntry, reply: Reply) -> str:
    quota = store.settings.daily_quota
    with store.database.read() as db:
        left = teams.quota_left(db, entry.team.strip(), quota)
    heading = [store.settings.title, f"Team: {entry.team}", f"Entry: {entry.zip_name}"]
    if entry.model:
        heading.append(f"Model: {entry.model}")
    heading.append(f"Status: {reply.status}")
    ending = f"Quota left: {left} of {quota} held-out evaluations in 24 hours."
    return printable("\n\n".join(["\n".join(heading), *reply.paragraphs, ending])) + "\n"


def _write(path: Path, text: str) -> None:
    """Write a file in one step, and never through a link that the team has put in its place."""
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("x", encoding="utf-8") as file:
            # The team's folder keeps other users out.
            os.fchmod(file.fileno(), 0o644)
            file.write(text)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
