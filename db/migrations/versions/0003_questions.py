"""Make room for sets that are scored by question, and for more of what a model declares."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Add the new columns. No stored set is by question, and no stored model reads questions."""
    op.add_column("parts", sa.Column("questions_digest", sa.Text()))
    required: list[tuple[str, str, sa.types.TypeEngine[Any], str]] = [
        ("datasets", "by_question", sa.Boolean(), "0"),
        ("parts", "questions", sa.Integer(), "0"),
        ("model_versions", "reads_questions", sa.Boolean(), "0"),
        ("model_versions", "paper_url", sa.Text(), "''"),
        ("model_versions", "code_url", sa.Text(), "''"),
    ]
    for table, name, kind, default in required:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=sa.text(default)))
