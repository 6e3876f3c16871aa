"""This module records which team owns a model, whether it is listed, and the teams' quotas."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, insert, select, update
from sqlalchemy.dialects.sqlite import insert as upsert

from harness.store.database import now
from harness.store.schema import listings, model_versions, quota_uses
from harness.support.errors import HarnessError

QUOTA_PERIOD = timedelta(days=1)
OPEN_PARTS_ADVICE = "Evaluations with --part open have no quota."


class QuotaError(HarnessError):
    """A team has used up its held-out evaluations for the last 24 hours."""


def team_of(db: Connection, model: str) -> str | None:
    """Return the team that owns the model, or None if the model is not registered."""
    team: str | None = db.scalar(select(listings.c.team).filter_by(model=model))
    return team


def original_of(db: Connection, model: str) -> str | None:
    """Return the team's model of which this one is a variant, or None if it is no such variant."""
    original: str | None = db.scalar(select(listings.c.variant_of).filter_by(model=model))
    return original


def registered_names(db: Connection) -> list[str]:
    """Return the sorted names of all models whose files a team has handed in."""
    names = select(listings.c.model).where(listings.c.team.is_not(None)).filter_by(variant_of=None)
    return sorted(db.scalars(names))


def assign(
    db: Connection, model: str, version: str, team: str, variant_of: str | None = None
) -> None:
    """Record that the model belongs to the team. A new model or variant starts unlisted.

    Raises `HarnessError` if the name belongs to another team or to the workspace's owner. It does
    not count as the owner's if it has results for this very `version`, since a maintainer may try
    a team's model before registering it.
    """
    owner = team_of(db, model)
    if owner is None:
        known_versions = list(db.scalars(select(model_versions.c.version).filter_by(name=model)))
        if known_versions and version not in known_versions:
            raise HarnessError(
                f"The name {model} belongs to the workspace's owner. Choose another."
            )
        _write_listing(db, model, team=team, listed=False, variant_of=variant_of)
    elif owner != team:
        raise HarnessError(f"The name {model} belongs to the team {owner}. Choose another.")
    elif variant_of and not original_of(db, model):
        raise HarnessError(
            f"{model} is one of the models that {team} has registered. Choose another name."
        )
    else:
        db.execute(update(listings).filter_by(model=model).values(variant_of=variant_of))


def set_listed(db: Connection, model: str, listed: bool) -> None:
    """Show the model on the leaderboards, or hide it. Raise if the workspace does not know it."""
    has_results = db.scalar(select(model_versions.c.id).filter_by(name=model)) is not None
    if not has_results and team_of(db, model) is None:
        raise HarnessError(
            f"There is no model {model} in this workspace. Check the name, or submit or register "
            "the model first."
        )
    _write_listing(db, model, listed=listed)


def count_against_quota(db: Connection, model: str, version: str, daily_quota: int) -> None:
    """Count a version's held-out evaluation against its team's quota, or raise `QuotaError`.

    A version counts only once, and a model without a team never does. Call this before the run, so
    that a team cannot probe the held-out parts for free with runs that fail on purpose.
    """
    team = team_of(db, model)
    already_counted = db.scalar(select(quota_uses.c.team).filter_by(model=model, version=version))
    if team is None or already_counted:
        return
    use_times = _recent_use_times(db, team)
    if len(use_times) >= daily_quota:
        raise QuotaError(_quota_message(team, daily_quota, use_times))
    db.execute(insert(quota_uses).values(model=model, version=version, team=team, used_at=now()))


def rename_quota_use(db: Connection, model: str, old_version: str, new_version: str) -> None:
    """Let a use of the quota stand for another version, unless that has been counted itself."""
    use = update(quota_uses).filter_by(model=model, version=old_version)
    db.execute(use.values(version=new_version).prefix_with("OR IGNORE"))


def quota_left(db: Connection, team: str, daily_quota: int) -> int:
    """Return how many new versions the team may have evaluated on held-out parts right now."""
    return max(daily_quota - len(_recent_use_times(db, team)), 0)


def check_may_enter(db: Connection, model: str, team: str, max_models: int) -> None:
    """Raise unless the model is the team's own, or has a free name and is not one too many.

    The message does not say whose a name is, because its model may be unlisted.
    """
    owner = team_of(db, model)
    if owner == team:
        return
    if owner or db.scalar(select(model_versions.c.id).filter_by(name=model)):
        raise HarnessError(f"The name {model} is taken. Choose another in submission.toml.")
    own = select(listings.c.model).filter_by(team=team, variant_of=None)
    if len(db.scalars(own).all()) >= max_models:
        raise HarnessError(
            f"A team may have {max_models} models here. Send this as a new version of one of "
            "yours, or ask the maintainers to raise models_per_team."
        )


def _recent_use_times(db: Connection, team: str) -> list[str]:
    period_start = str(datetime.fromisoformat(now()) - QUOTA_PERIOD)
    recent_uses = select(quota_uses.c.used_at).where(
        quota_uses.c.team == team, quota_uses.c.used_at > period_start
    )
    return sorted(db.scalars(recent_uses))


def _quota_message(team: str, daily_quota: int, use_times: Sequence[str]) -> str:
    message = (
        f"The team {team} has used its quota of {daily_quota} held-out evaluations in 24 hours."
    )
    if daily_quota > 0:
        next_allowed = datetime.fromisoformat(use_times[-daily_quota]) + QUOTA_PERIOD
        message += f" The next one is allowed at {next_allowed} UTC."
    return f"{message} {OPEN_PARTS_ADVICE}"


def _write_listing(db: Connection, model: str, **values: object) -> None:
    statement = upsert(listings).values(model=model, **values)
    db.execute(statement.on_conflict_do_update(index_elements=["model"], set_=values))
