"""Posting actuals, and taking a post back. A revision's row commits last, so a post is whole or absent."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from leadtime.actuals.data import ModelData
from leadtime.actuals.records import Mode, Revision
from leadtime.actuals.state import read_state
from leadtime.datasets.fingerprint import fingerprint
from leadtime.datasets.store import release_dataset, save_dataset
from leadtime.errors import Conflict, Invalid, NotFound
from leadtime.registry.lookup import lock_model
from leadtime.tables.expected import Expected, expected_by_model
from leadtime.tables.raw import ReadTable
from leadtime_models import Model, SeriesModel
from leadtime_models.arrays import Flags
from leadtime_models.notices import Notice
from leadtime_models.operating.actuals import check_actuals, skipped_steps
from leadtime_models.operating.layers import Layer, compare, has_repeats, lay_over
from leadtime_models.operating.steps import MARGIN


class Posted(BaseModel):
    revision: int = Field(description="The post's number or, if it changed nothing, the last that stands.")
    added: int = Field(description="Rows of a series and time that the data did not have.")
    changed: int = Field(description="Rows that replaced different ones.")
    data_end: str | int | None = Field(description="The last time in the model's data.")
    warnings: list[Notice]


@dataclass(frozen=True)
class Post:
    read: ReadTable
    mode: Mode | None = None
    posted_by: str | None = None
    idempotency_key: str | None = None
    through: str | None = None  # the last time that the rows cover, if that is not their last
    keeps_only_changes: bool = False  # for a query, which may give the same old rows every week


def expected_actuals(model: Model) -> Expected:
    """Columns that the version does not use are kept, for a retraining that may."""
    expected = expected_by_model(model)
    return replace(expected, positional=None, ignore_others=False, used=frozenset())


def post_actuals(data: ModelData, post: Post) -> Posted:
    table = data.keys.bind(post.read.table)
    warnings = post.read.warnings + check_actuals(data.version, table)
    rows = Layer(table, data.keys.times(table))
    if isinstance(data.version, SeriesModel):
        warnings += skipped_steps(data.version, data.end, rows.times)
    while not (posted := _try_to_post(data, post, rows, warnings)):
        with data.database.read() as session:
            data = replace(data, state=read_state(session, data.state.name, data.state.version.number))
    return posted


def _try_to_post(data: ModelData, post: Post, rows: Layer, warnings: list[Notice]) -> Posted | None:
    """None if another post came between, since this one's counts would then be wrong."""
    state, keys = data.state, data.keys
    digest = f"{post.mode} {post.through} {fingerprint(rows.table)}" if post.idempotency_key else None
    if earlier := _with_the_same_key(data, post, digest):
        counts = {"revision": earlier.number, "added": earlier.added, "changed": earlier.changed}
        return Posted(**counts, data_end=state.data_end, warnings=warnings)
    first, last = int(rows.times.min()), int(rows.times.max())
    added, changed = compare(keys, data.rows(first, last), rows)
    mode = _settle_mode(data, post.mode, rows, added, changed)
    if mode == "append":
        added, changed = np.ones_like(added), np.zeros_like(changed)
    is_news, covered = added | changed, last if post.through is None else keys.read_through(post.through)
    if covered < last:
        raise Invalid(f"`through` is before the last row, of {keys.spell_row(last)}.", ("query", "through"))
    # Rows that only this champion's table has are kept, since another champion's may lack them.
    if (
        not is_news.any()
        and covered <= max(last, data.end)
        and (post.keeps_only_changes or not np.any(compare(keys, data.posted(first, last), rows)))
    ):
        return Posted(revision=state.revision, added=0, changed=0, data_end=state.data_end, warnings=warnings)
    if post.keeps_only_changes:
        rows = rows.where(is_news)
    end = covered = int(rows.times.max()) if post.through is None else covered
    if data.rules is not None and keys.sums_rows:
        latest = lay_over(
            keys, [*filter(None, [data.rows(data.rules.start(covered, -MARGIN), covered)]), rows]
        )
        end = data.rules.last_whole(latest or rows, covered)
        warnings = warnings + (data.rules.partial_period(end, covered) if covered >= data.end else [])
    revision = Revision(
        model=state.name,
        dataset_id=save_dataset(data.database, replace(post.read, table=rows.table), inline=True).id,
        mode=mode,
        rows=len(rows.times),
        added=int(added.sum()),
        changed=int(changed.sum()),
        shape=keys.shape,
        first_time=int(rows.times.min()),
        last_time=covered,
        through=post.through,
        data_end=keys.spell(end),
        idempotency_key=post.idempotency_key,
        fingerprint=digest,
        posted_by=post.posted_by,
    )
    with data.database.write() as session:
        model = lock_model(session, state.name)
        release_dataset(session, str(revision.dataset_id), timedelta())
        if model.data_changes != state.changes:
            return None
        model.data_changes += 1
        revision.number = 1 + (
            session.scalar(select(func.max(Revision.number)).filter_by(model=state.name)) or 0
        )
        session.add(revision)
    data_end = replace(state, revisions=[*state.revisions, revision]).data_end
    counts = {"revision": revision.number, "added": revision.added, "changed": revision.changed}
    return Posted(**counts, data_end=data_end, warnings=warnings)


def _with_the_same_key(data: ModelData, post: Post, digest: str | None) -> Revision | None:
    same = (each for each in data.state.revisions if each.idempotency_key == post.idempotency_key)
    earlier = next(same, None) if post.idempotency_key else None
    if earlier and earlier.fingerprint != digest:
        message = f"This Idempotency-Key made revision {earlier.number}, from other rows. Use a new key."
        raise Invalid(message, ("header", "Idempotency-Key"))
    return earlier


def _settle_mode(data: ModelData, asked: Mode | None, rows: Layer, added: Flags, changed: Flags) -> Mode:
    if isinstance(data.version, SeriesModel) and not data.keys.sums_rows:
        if asked == "append" and not added.all():
            raise Invalid(
                "This model has one row a series and time, so rows cannot be appended to stored ones. "
                "Leave mode out to replace them.",
                ("query", "mode"),
            )
        return "replace"
    if asked is None and changed.any() and data.keys.time_columns and _rows_may_repeat(data, rows):
        raise Conflict(
            f"{int(changed.sum()):,} of these rows share a series and time with different stored rows, "
            "and in this model several rows may. Nothing was stored. Add mode=replace if these are all the "
            "rows of those times, or mode=append if they are further ones."
        )
    return asked or "replace"


def _rows_may_repeat(data: ModelData, rows: Layer) -> bool:
    if data.keys.sums_rows or has_repeats(data.keys, rows):
        return True
    stored = data.rows()
    return stored is not None and has_repeats(data.keys, stored)


def take_back(session: Session, name: str, number: int) -> None:
    model = lock_model(session, name)
    revision = session.get(Revision, (name, number))
    if revision is None or revision.dataset_id is None:
        raise NotFound(f"Model {name!r} has no revision {number}, or it has been taken back already.")
    revision.dataset_id = None
    model.data_changes += 1
