"""Make room for sets that are scored by question, variants, links and more intervals."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """Add the new columns. No stored set is by question, and no stored model reads questions."""
    op.add_column("parts", sa.Column("questions_digest", sa.Text()))
    op.add_column("listings", sa.Column("variant_of", sa.Text()))
    required: list[tuple[str, str, sa.types.TypeEngine[Any], str]] = [
        ("datasets", "by_question", sa.Boolean(), "0"),
        ("parts", "questions", sa.Integer(), "0"),
        ("model_versions", "reads_questions", sa.Boolean(), "0"),
        ("model_versions", "paper_url", sa.Text(), "''"),
        ("model_versions", "code_url", sa.Text(), "''"),
    ]
    for table, name, kind, default in required:
        op.add_column(table, sa.Column(name, kind, nullable=False, server_default=sa.text(default)))

    op.add_column("delta_rows", sa.Column("percent_low", sa.Float()))
    op.add_column("delta_rows", sa.Column("percent_high", sa.Float()))
    _fill_percent_intervals(op.get_bind())


def _fill_percent_intervals(database: sa.Connection) -> None:
    """Work the intervals out from the stored means, so that no stored figure changes."""
    margin = """195.9964 / abs(natural_mean) * sqrt(
        pow(visualization_mean / natural_mean * natural_sem, 2) + pow(visualization_sem, 2)
    )"""
    database.exec_driver_sql(
        f"""UPDATE delta_rows
            SET percent_low = percent - {margin}, percent_high = percent + {margin}
            WHERE percent IS NOT NULL AND visualization_sem IS NOT NULL"""
    )
