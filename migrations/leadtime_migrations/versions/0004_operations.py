"""Lineage, backtests' predictions, actuals, plans, issued forecasts and scores, schedules, and webhooks."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _add_lineage()
    _add_actuals()
    _add_forecasts()
    op.create_table(
        "backtest_chunks",
        sa.Column("job_id", sa.String, nullable=False),
        sa.Column("fold", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("job_id", "fold", "position", name="pk_backtest_chunks"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="fk_backtest_chunks_job_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "schedules",
        sa.Column("model", sa.String, nullable=False),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("next_run", _MOMENT, nullable=False),
        sa.Column("last_job", sa.String),
        sa.Column("set_by", sa.String),
        sa.PrimaryKeyConstraint("model", name="pk_schedules"),
        _of_model("schedules"),
    )
    op.create_table(
        "webhook_events",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("payload", sa.LargeBinary, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("created_at", _MOMENT, nullable=False),
        sa.Column("due_at", _MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_webhook_events"),
    )
    op.create_index("ix_webhook_events_due_at", "webhook_events", ["due_at"])


def _add_lineage() -> None:
    op.add_column("jobs", sa.Column("dataset", sa.String))
    op.add_column("versions", sa.Column("lineage", sa.JSON, nullable=False, server_default="{}"))
    jobs = sa.table(
        "jobs",
        *map(sa.column, ("id", "kind", "model", "version", "dataset", "dataset_id")),
        sa.column("arguments", sa.JSON),
    )
    versions = sa.table(
        "versions", *map(sa.column, ("model", "number", "dataset_id")), sa.column("lineage", sa.JSON)
    )
    made_by_job = (versions.c.model == jobs.c.model) & (versions.c.number == jobs.c.version)
    trained_on = sa.select(versions.c.dataset_id).where(made_by_job).scalar_subquery()
    op.execute(jobs.update().values(dataset=sa.func.coalesce(jobs.c.dataset_id, trained_on)))
    for job in op.get_bind().execute(sa.select(jobs).where(jobs.c.version.is_not(None))).all():
        # A search's own spec does not say which kind won.
        lineage = {"job": job.id} | ({"asked": job.arguments["spec"]} if job.kind == "train" else {})
        its_version = (versions.c.model == job.model) & (versions.c.number == job.version)
        op.get_bind().execute(versions.update().where(its_version).values(lineage=lineage))


def _add_actuals() -> None:
    op.add_column("models", sa.Column("data_changes", sa.Integer, nullable=False, server_default="0"))
    op.create_table(
        "revisions",
        sa.Column("model", sa.String, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("dataset_id", sa.String),
        sa.Column("mode", sa.String, nullable=False),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("added", sa.BigInteger, nullable=False),
        sa.Column("changed", sa.BigInteger, nullable=False),
        sa.Column("shape", sa.String, nullable=False),
        sa.Column("first_time", sa.BigInteger, nullable=False),
        sa.Column("last_time", sa.BigInteger, nullable=False),
        sa.Column("data_end", sa.JSON),
        sa.Column("through", sa.String),
        sa.Column("idempotency_key", sa.String),
        sa.Column("fingerprint", sa.String),
        sa.Column("posted_by", sa.String),
        sa.Column("created_at", _MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("model", "number", name="pk_revisions"),
        _of_model("revisions"),
        _holds_dataset("revisions", "dataset_id"),
    )
    op.create_index("ix_revisions_dataset_id", "revisions", ["dataset_id"])
    op.create_table(
        "plans",
        sa.Column("model", sa.String, nullable=False),
        sa.Column("dataset_id", sa.String, nullable=False),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.PrimaryKeyConstraint("model", name="pk_plans"),
        _of_model("plans"),
        _holds_dataset("plans", "dataset_id"),
    )


def _add_forecasts() -> None:
    op.create_table(
        "forecasts",
        sa.Column("id", sa.String, nullable=False),
        sa.Column("model", sa.String, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("plan", sa.String),
        sa.Column("rows", sa.BigInteger, nullable=False),
        sa.Column("created_at", _MOMENT, nullable=False),
        sa.Column("members", sa.JSON, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("warnings", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_forecasts"),
        _of_model("forecasts"),
        _holds_dataset("forecasts", "plan"),
    )
    op.create_index("ix_forecasts_plan", "forecasts", ["plan"])
    op.create_index("ix_forecasts_model_created_at_id", "forecasts", ["model", "created_at", "id"])
    op.create_table(
        "forecast_chunks",
        sa.Column("forecast_id", sa.String, nullable=False),
        sa.Column("share", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("first_time", sa.BigInteger, nullable=False),
        sa.Column("last_time", sa.BigInteger, nullable=False),
        sa.Column("rows", sa.Integer),
        sa.Column("checksums", sa.LargeBinary),
        sa.Column("tables", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("forecast_id", "share", "position", "first_time", name="pk_forecast_chunks"),
    )
    op.create_table(
        "forecast_scores",
        sa.Column("forecast_id", sa.String, nullable=False),
        sa.Column("grouping", sa.String, nullable=False),
        sa.Column("actuals", sa.String, nullable=False),
        sa.Column("sums", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("forecast_id", "grouping", name="pk_forecast_scores"),
        sa.ForeignKeyConstraint(
            ["forecast_id"], ["forecasts.id"], name="fk_forecast_scores_forecast_id", ondelete="CASCADE"
        ),
    )
    op.create_table(
        "accuracy_checks",
        sa.Column("model", sa.String, nullable=False),
        sa.Column("checked", sa.Integer, nullable=False),
        sa.Column("claimed_until", _MOMENT),
        sa.Column("degradation", sa.String),
        sa.Column("metrics", sa.JSON),
        sa.PrimaryKeyConstraint("model", name="pk_accuracy_checks"),
        _of_model("accuracy_checks"),
    )


def _of_model(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["model"], ["models.name"], name=f"fk_{table}_model")


def _holds_dataset(table: str, column: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], ["datasets.id"], name=f"fk_{table}_{column}", ondelete="RESTRICT"
    )
