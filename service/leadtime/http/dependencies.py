"""Parameters that many routes share. Each dependency is async, since a sync one costs a thread hop."""

from typing import Annotated, cast

from fastapi import Depends, Path, Query, Request

from leadtime.db.engine import Database
from leadtime.db.paging import DEFAULT_LIMIT, LARGEST_LIMIT, Paging
from leadtime.names import NAME_PATTERN, NAME_RULE
from leadtime.settings import Settings


async def _settings(request: Request) -> Settings:
    return cast(Settings, request.app.state.settings)


async def _database(request: Request) -> Database:
    return cast(Database, request.app.state.database)


async def _key_name(request: Request) -> str | None:
    return cast(str | None, request.scope.get("key_name"))


async def _paging(
    limit: Annotated[int, Query(ge=1, le=LARGEST_LIMIT, description="Items a page.")] = DEFAULT_LIMIT,
    cursor: Annotated[str | None, Query(max_length=4096, description="The last page's `next`.")] = None,
) -> Paging:
    return Paging(limit, cursor)


SettingsDep = Annotated[Settings, Depends(_settings)]
DatabaseDep = Annotated[Database, Depends(_database)]
PagingDep = Annotated[Paging, Depends(_paging)]
KeyName = Annotated[str | None, Depends(_key_name)]  # None while the service has no keys

ModelName = Annotated[
    str, Path(pattern=NAME_PATTERN, description=f"The model's name: {NAME_RULE}.", examples=["sales"])
]
Ref = Annotated[
    str,
    Path(pattern=NAME_PATTERN, description="A version number, an alias, or `latest`.", examples=["latest"]),
]
SeriesModelName = Annotated[
    str, Path(pattern=NAME_PATTERN, description=f"The model's name: {NAME_RULE}.", examples=["demand"])
]
