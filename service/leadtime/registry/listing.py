"""Models, versions and alias moves as replies. A page costs the same few queries however long it is."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from leadtime.db.paging import Page, Paging, fetch_page
from leadtime.registry.aliases import aliases_of
from leadtime.registry.lookup import get_model, get_version
from leadtime.registry.records import AliasMoveRecord, ModelRecord, VersionRecord
from leadtime.registry.schemas import AliasMove, ModelSummary, Version


def list_models(session: Session, paging: Paging) -> Page[ModelSummary]:
    existing = select(ModelRecord).where(ModelRecord.latest.is_not(None))
    records, cursor = fetch_page(session, existing, [ModelRecord.created_at, ModelRecord.name], paging)
    aliases = aliases_of(session, [record.name for record in records])
    return Page(items=[_model(record, aliases[record.name]) for record in records], next=cursor)


def show_model(session: Session, name: str) -> ModelSummary:
    return _model(get_model(session, name), aliases_of(session, [name])[name])


def list_versions(session: Session, name: str, paging: Paging) -> Page[Version]:
    aliases = show_model(session, name).aliases
    versions = select(VersionRecord).filter_by(model=name)
    records, cursor = fetch_page(session, versions, [VersionRecord.number], paging)
    return Page(items=[_version(record, aliases) for record in records], next=cursor)


def show_version(session: Session, name: str, ref: str | int) -> Version:
    return _version(get_version(session, name, ref), aliases_of(session, [name])[name])


def list_alias_moves(session: Session, name: str, paging: Paging) -> Page[AliasMove]:
    get_model(session, name)
    moves = select(AliasMoveRecord).filter_by(model=name)
    records, cursor = fetch_page(session, moves, [AliasMoveRecord.id], paging)
    return Page(items=[AliasMove.model_validate(record) for record in records], next=cursor)


def _model(record: ModelRecord, aliases: dict[str, int]) -> ModelSummary:
    assert record.latest is not None
    return ModelSummary(
        name=record.name, aliases=aliases, latest_version=record.latest, created_at=record.created_at
    )


def _version(record: VersionRecord, aliases: dict[str, int]) -> Version:
    return Version(
        model=record.model,
        version=record.number,
        aliases=[alias for alias, number in aliases.items() if number == record.number],
        created_at=record.created_at,
        dataset=record.dataset_id,
        job=record.lineage.get("job"),
        revision=max(record.lineage.get("revisions", ()), default=0),
        **record.description,
    )
