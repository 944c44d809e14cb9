"""Jobs, their epochs, and the workers' heartbeats."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("parent_id", sa.String),
        sa.Column("dataset_id", sa.String),
        sa.Column("arguments", sa.JSON, nullable=False),
        sa.Column("idempotency_key", sa.String),
        sa.Column("fingerprint", sa.String),
        sa.Column("request_id", sa.String),
        sa.Column("submitted_by", sa.String),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("ticket", sa.String, nullable=False),
        sa.Column("lease", sa.String),
        sa.Column("worker_id", sa.String),
        sa.Column("progress", sa.JSON),
        sa.Column("version", sa.Integer),
        sa.Column("result", sa.JSON),
        sa.Column("error", sa.JSON),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True)),
        sa.Column("finished_at", sa.DateTime(timezone=True)),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.ForeignKeyConstraint(["parent_id"], ["jobs.id"], name="fk_jobs_parent_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="fk_jobs_dataset_id", ondelete="RESTRICT"
        ),
        sa.UniqueConstraint("model", "idempotency_key", name="uq_jobs_model_idempotency_key"),
    )
    op.create_index("ix_jobs_dataset_id", "jobs", ["dataset_id"])
    op.create_index("ix_jobs_parent_id_created_at_id", "jobs", ["parent_id", "created_at", "id"])
    op.create_index("ix_jobs_model_created_at_id", "jobs", ["model", "created_at", "id"])
    op.create_index("ix_jobs_status_created_at_id", "jobs", ["status", "created_at", "id"])
    op.create_table(
        "job_epochs",
        sa.Column("job_id", sa.String, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("losses", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("job_id", "position", name="pk_job_epochs"),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_job_epochs_job_id", ondelete="CASCADE"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("beat_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
