"""Models, versions and aliases."""

from __future__ import annotations

from pathlib import Path
from typing import Any, cast

from leadtime.client import frames, shapes
from leadtime.client.connection import CHAMPION, Connection, Ref, model_path, segment
from leadtime.client.shapes import Version


class Registry(Connection):
    def models(self, limit: int | None = None) -> list[shapes.Model]:
        return list(self._api.items("/v1/models", limit))

    def model(self, model: str) -> dict[str, Any]:
        """Its aliases, where its data end, and whether it has degraded."""
        return cast(dict[str, Any], self._api.json("GET", model_path(model)))

    def versions(self, model: str, limit: int | None = None) -> list[Version]:
        return list(self._api.items(f"{model_path(model)}/versions", limit))

    def version(self, model: str, version: Ref | None = None) -> Version:
        return cast(
            Version, self._api.json("GET", model_path(model, CHAMPION if version is None else version))
        )

    def importance(self, model: str, version: Ref = CHAMPION) -> dict[str, float]:
        items = self._api.json("GET", f"{model_path(model, version)}/importance")["items"]
        return {item["feature"]: item["importance"] for item in items}

    def download(self, model: str, path: Path | str, version: Ref = CHAMPION) -> Path:
        """Save a version's checkpoint, which `leadtime_models.load` opens with no service."""
        Path(path).write_bytes(self._api.send("GET", f"{model_path(model, version)}/checkpoint").content)
        return Path(path)

    def import_version(self, model: str, path: Path | str) -> Version:
        body = frames.raw_body(memoryview(Path(path).read_bytes()), "application/octet-stream")
        return cast(
            Version, self._api.json("POST", f"{model_path(model)}/versions", repeatable=False, **body)
        )

    def delete_version(self, model: str, version: int) -> None:
        self._api.send("DELETE", model_path(model, version), repeatable=False)

    def delete_model(self, model: str, force: bool = False) -> None:
        self._api.send("DELETE", model_path(model), params={"force": force}, repeatable=False)

    def aliases(self, model: str) -> dict[str, int]:
        return cast(dict[str, int], self._api.json("GET", model_path(model))["aliases"])

    def rollback_target(self, model: str, alias: str = CHAMPION) -> int | None:
        """The version that a rollback would reach."""
        state = self._api.json("GET", f"{model_path(model)}/aliases/{segment(alias)}")
        return cast(int | None, state["rollback_to"])

    def promote(self, model: str, version: Ref, alias: str = CHAMPION) -> int:
        """Point an alias at a version, and return that version's number."""
        number = self.version(model, version)["version"]
        self._api.send("PUT", f"{model_path(model)}/aliases/{segment(alias)}", json={"version": number})
        return number

    def rollback(self, model: str, alias: str = CHAMPION, *, start: int | None = None) -> int:
        """Undo an alias's last move, and return where it points now. With `start`, only from that version."""
        path = f"{model_path(model)}/aliases/{segment(alias)}/rollback"
        return int(self._api.json("POST", path, json={"from": start}, repeatable=False)["version"])

    def remove_alias(self, model: str, alias: str) -> None:
        self._api.send("DELETE", f"{model_path(model)}/aliases/{segment(alias)}", repeatable=False)

    def alias_history(self, model: str, limit: int | None = None) -> list[shapes.AliasMove]:
        return list(self._api.items(f"{model_path(model)}/alias-history", limit))
