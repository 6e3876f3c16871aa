"""This module defines the tables of the results database.

A data set's version (`datasets`) has `parts`. A run of a model on a part's images is a row of
`predictions`. Scoring a run's maps gives a row of `evaluations`, with its scores in four further
tables. A row of `entries` puts an evaluation on a part's leaderboard, under a model's version.

A change here needs a migration in `db/migrations/versions`. The views that users query are in
`db/views.sql`. Times are text in UTC. Tables with an `id` use AUTOINCREMENT so that no id is used
twice, because ids name folders and go into digests.
"""

from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
    }
)


def _foreign_key(
    name: str, table: str, *, primary_key: bool = False, nullable: bool = False
) -> Column[Any]:
    """Return an indexed column of ids in `table`. A row is deleted with the row that it names."""
    return Column(
        name,
        ForeignKey(f"{table}.id", ondelete="CASCADE"),
        primary_key=primary_key,
        nullable=nullable,
        index=not primary_key,
    )


# This table has a single row, which ties the database to its workspace.
workspace = Table(
    "workspace",
    metadata,
    Column("id", Text),  # The workspace's marker file holds the same id.
    Column("home", Text),  # The workspace's path when it was last opened
    # Whether the workspace has been seen to hold work that this database does not know
    Column("is_older", Boolean, nullable=False),
    # The revision of the present scorer. Evaluations by any other are shown as outdated.
    Column("scorer_revision", Integer, nullable=False),
    # The digest of the history from which `was_open`, `shares_pictures_with` and `trained_on_part`
    # were last worked out
    Column("history_digest", Text, nullable=False),
)

# Each row is one version of a data set. The highest version of a name is the current one.
datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("domain", Text, nullable=False),  # natural or visualization
    Column("kind", Text, nullable=False),  # gaze, mouse or simulated
    Column("task", Text, nullable=False),  # What the viewers were asked to do
    Column("citation", Text, nullable=False),
    Column("licence", Text, nullable=False),
    Column("caveat", Text, nullable=False),  # Why the set may not be typical of its domain
    Column("added_at", Text, nullable=False),
    Column("version", Integer, nullable=False),  # Counted from 1
    Column("ppd", Float, nullable=False),  # Image pixels per degree of visual angle
    Column("sigma_px", Float, nullable=False),  # The blur of the fixation density
    Column("viewing_s", Float),  # How long each image was shown
    Column("published", Boolean, nullable=False),  # Whether anyone can get its fixations
    Column("show_pictures", Boolean, nullable=False),  # Whether the site may show open pictures
    Column("options", JSON, nullable=False),  # What it was added with, for when it is added again
    Column("parent", Text),  # The name of the set that it is derived from, if it is derived
    Column("derivation", Text, nullable=False),  # Which of the parent's fixations it has, in words
    Column("by_question", Boolean, nullable=False),  # Whether each question is scored on its own
    UniqueConstraint("name", "version"),
    sqlite_autoincrement=True,
)

# Each row is the open or the held-out part of one version of a data set.
parts = Table(
    "parts",
    metadata,
    Column("id", Integer, primary_key=True),
    _foreign_key("dataset_id", "datasets"),
    Column("name", Text, nullable=False),  # open or held-out
    # These five digests name the part's files: its folder of images, its fixations, any details of
    # those, any landmarks, and the list of its images in the history.
    Column("stimuli_digest", Text, nullable=False),
    Column("fixations_digest", Text, nullable=False),
    Column("details_digest", Text),
    Column("landmarks_digest", Text),
    Column("listing_digest", Text),
    Column("questions_digest", Text),  # NULL unless the set is scored by question
    # These five are counts.
    Column("questions", Integer, nullable=False),
    Column("images", Integer, nullable=False),
    Column("fixations", Integer, nullable=False),
    Column("observers", Integer, nullable=False),
    Column("bars", Integer, nullable=False),
    # Whether it is held out although some of its pictures have been in an open part
    Column("was_open", Boolean, nullable=False),
    # The labels, such as osie:open, of all parts that have had any of its pictures. Parts of
    # catalog sets are among them even if the workspace does not have those sets.
    Column("shares_pictures_with", JSON, nullable=False),
    sqlite_autoincrement=True,
)

# Each row is one version of a model, or of a reference row such as chance.
model_versions = Table(
    "model_versions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("version", Text, nullable=False),  # The digest of its source and assets
    Column("origin", Text, nullable=False),  # built-in, folder, precomputed or reference
    Column("title", Text, nullable=False),
    Column("citation", Text, nullable=False),
    Column("licence", Text, nullable=False),
    Column("output", Text, nullable=False),  # map or log-density
    Column("trained_on", JSON, nullable=False),  # The sets and parts that its author declares
    Column("reads_questions", Boolean, nullable=False),
    Column("paper_url", Text, nullable=False),
    Column("code_url", Text, nullable=False),
    UniqueConstraint("name", "version"),
    sqlite_autoincrement=True,
)

# Each row says which team owns a model, and whether the model is listed on the leaderboards.
# A model without a row here belongs to the workspace's owner, and is listed.
listings = Table(
    "listings",
    metadata,
    Column("model", Text, primary_key=True),
    Column("team", Text),  # NULL for the workspace's owner
    Column("listed", Boolean, nullable=False),
    Column("variant_of", Text),  # The team's model whose files it runs, if it has none of its own
)

# Each row is a model's version that has been counted against its team's daily quota.
quota_uses = Table(
    "quota_uses",
    metadata,
    Column("model", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("team", Text, nullable=False),
    Column("used_at", Text, nullable=False),
)

# Each row is one run of a model on a part's images, or one set of precomputed maps. Its id is the
# run's number, and its maps and log are in `runs/<id>/`.
predictions = Table(
    "predictions",
    metadata,
    Column("id", Integer, primary_key=True),
    # The digest of the model's version, the images and, unless the maps are precomputed, the pixels
    # per degree. A later submission finds reusable maps by it.
    Column("key", Text, nullable=False, index=True),
    # These three name what the run was started for. Any part with the same images may use its maps.
    Column("model", Text, nullable=False),
    Column("dataset", Text, nullable=False),
    Column("part", Text, nullable=False),
    Column("state", Text, nullable=False),  # running, done, failed or interrupted
    # The name of the scratch folder of the command that started it. The folder's lock shows
    # whether that command is still alive.
    Column("lease", Text, nullable=False),
    Column("harness_version", Text, nullable=False),
    Column("started_at", Text, nullable=False),
    Column("maps_digest", Text),
    Column("device", Text),  # cpu or cuda
    Column("image_id", Text),  # The Docker image that it ran in
    Column("error", Text),
    Column("isolated", Boolean, nullable=False),  # Whether it ran in a container
    Column("seconds", Float),
    # What the model ran on besides its own files: the ids of the Docker images that it was built
    # from, and the digest of the harness's pinned packages
    Column("base", JSON, nullable=False),
    sqlite_autoincrement=True,
)

# Each row is one scoring of a run's maps, or of a reference row, against a part's fixations.
evaluations = Table(
    "evaluations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),  # The digest of all that the scores depend on
    _foreign_key("prediction_id", "predictions", nullable=True),  # NULL for a reference row
    Column("revision", Integer, nullable=False, index=True),  # The revision of the scorer
    sqlite_autoincrement=True,
)

# Each row is one image's score by one metric, or one item's in a set that is scored by question.
# An undefined score has no row.
image_scores = Table(
    "image_scores",
    metadata,
    _foreign_key("evaluation_id", "evaluations", primary_key=True),
    Column("protocol", Text, primary_key=True),  # mit or tuebingen
    Column("metric", Text, primary_key=True),
    Column("image", Text, primary_key=True),
    Column("value", Float, nullable=False),
    sqlite_with_rowid=False,
)

# Each row repeats all of an evaluation's `image_scores` for one metric, so that a leaderboard's
# paired tests need to read only one row for each model.
score_vectors = Table(
    "score_vectors",
    metadata,
    _foreign_key("evaluation_id", "evaluations", primary_key=True),
    Column("protocol", Text, primary_key=True),
    Column("metric", Text, primary_key=True),
    # Little-endian numbers, one for each of the part's pictures, with NaN for an undefined score
    Column("float64s", LargeBinary, nullable=False),
    sqlite_with_rowid=True,
)

# Each row is the mean of one metric over the images of a part, or of one of its categories.
summaries = Table(
    "summaries",
    metadata,
    _foreign_key("evaluation_id", "evaluations", primary_key=True),
    Column("category", Text, primary_key=True),  # Empty for the whole part
    Column("protocol", Text, primary_key=True),
    Column("metric", Text, primary_key=True),
    Column("higher_is_better", Boolean, nullable=False),
    Column("mean", Float, nullable=False),
    # The standard error of the mean and its 95% interval are NULL for a single image.
    Column("sem", Float),
    Column("ci_low", Float),
    Column("ci_high", Float),
    Column("images", Integer, nullable=False),  # How many images have a score
    sqlite_with_rowid=False,
)

# Each row compares the error that a model's maps predict for one edge of a bar's triangle (base,
# tip and ruler) with the error that people's fixations give, over a part's bars.
edge_agreements = Table(
    "edge_agreements",
    metadata,
    _foreign_key("evaluation_id", "evaluations", primary_key=True),
    Column("edge", Text, primary_key=True),
    Column("bars", Integer, nullable=False),  # On how many bars people have the edge's clusters
    Column("found_share", Float),  # The share of those bars on which the model has them too
    Column("mean_error_px", Float),  # The model's mean predicted error, where it has them
    Column("gap_px", Float),  # The mean distance between the model's error and people's
    Column("rank_correlation", Float),  # Between the model's errors and people's
    sqlite_with_rowid=False,
)

# Each row enters an evaluation as a model's result on a part. The leaderboards show the current
# entries, and the others are the model's history.
entries = Table(
    "entries",
    metadata,
    Column("id", Integer, primary_key=True),
    _foreign_key("model_version_id", "model_versions"),
    _foreign_key("part_id", "parts"),
    _foreign_key("evaluation_id", "evaluations"),
    # Whether the model declares that it was trained on any of the part's pictures
    Column("trained_on_part", Boolean, nullable=False),
    Column("is_current", Boolean, nullable=False),
    Column("recorded_at", Text, nullable=False),
    sqlite_autoincrement=True,
)

# Each row is a part of natural scenes and a part of visualizations whose scores are compared.
delta_pairs = Table(
    "delta_pairs",
    metadata,
    Column("id", Integer, primary_key=True),
    _foreign_key("natural_part_id", "parts"),
    _foreign_key("visualization_part_id", "parts"),
    # The digest of the two parts and their entries. If it changes, the deltas are computed again.
    Column("fingerprint", Text, nullable=False),
    sqlite_autoincrement=True,
)

# Each row compares one model's scores by one metric on the two parts of a pair. A difference is
# positive if the model does better on visualizations. EMD is in degrees here.
delta_rows = Table(
    "delta_rows",
    metadata,
    _foreign_key("pair_id", "delta_pairs", primary_key=True),
    Column("protocol", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("metric", Text, primary_key=True),
    Column("natural_entry_id", Integer, nullable=False),
    Column("visualization_entry_id", Integer, nullable=False),
    Column("natural_mean", Float),
    Column("natural_sem", Float),
    Column("visualization_mean", Float),
    Column("visualization_sem", Float),
    Column("p", Float),  # By Welch's t-test
    Column("p_holm", Float),  # After Holm's adjustment over the pair's models and metrics
    # Glass's delta is the difference in standard deviations of the scores on natural scenes. The
    # next two columns bound its 95% interval.
    Column("glass_delta", Float),
    Column("glass_low", Float),
    Column("glass_high", Float),
    Column("percent", Float),  # The difference as a percentage of the mean on natural scenes
    # A share is how far the model's mean lies from the centre prior's (0) to the human row's (1).
    Column("natural_share", Float),
    Column("visualization_share", Float),
    Column("share_delta", Float),
    Column("percent_low", Float),  # This and the next column bound the percentage's 95% interval.
    Column("percent_high", Float),
    sqlite_with_rowid=False,
)
