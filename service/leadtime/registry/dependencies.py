"""The catalog, as a route's parameter."""

from typing import Annotated, cast

from fastapi import Depends, Request

from leadtime.registry.catalog import Catalog


async def _catalog(request: Request) -> Catalog:
    return cast(Catalog, request.app.state.catalog)


CatalogDep = Annotated[Catalog, Depends(_catalog)]
