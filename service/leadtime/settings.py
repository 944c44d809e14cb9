"""Every `LEADTIME_*` variable."""

import json
from base64 import b64decode
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from leadtime.database_urls import parse_database_url
from leadtime.limits import Limits

SHORTEST_ADMIN_KEY = 24


class Settings(BaseSettings):
    # A refused value may hold a password, so errors leave the input out.
    model_config = SettingsConfigDict(
        env_prefix="LEADTIME_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: str = Field(
        "sqlite:///leadtime.db", repr=False, description="A SQLite file, or a `postgresql://` URL."
    )
    admin_key: SecretStr | None = Field(
        None, description="An admin key of your own, of 24 characters or more."
    )
    train_threads: int | None = Field(
        None,
        ge=1,
        description="Threads for each job. By default a command's workers share the cores, so set it when "
        "several commands share a machine.",
    )
    cache_bytes: int = Field(
        512 * 2**20, ge=1, description="Memory for loaded versions, in each API process."
    )
    worker_timeout_seconds: float = Field(
        15.0, ge=1, le=86_400, description="The silence after which a worker's job is restarted."
    )
    max_attempts: int = Field(3, ge=1, description="Starts before a job that keeps dying is failed.")
    log_format: Literal["auto", "console", "json"] = Field(
        "auto", description="`auto` is `console` on a terminal."
    )
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    sources: Annotated[dict[str, str], NoDecode] = Field(
        {}, repr=False, description="Databases that tables may come from: names and URLs, as JSON."
    )
    webhook_url: str | None = Field(None, repr=False, description="Where events are posted.")
    webhook_secret: str | None = Field(None, repr=False, description="What they are signed with.")
    limits: Limits = Field(default_factory=Limits)

    @property
    def url(self) -> URL:
        """`database_url` as SQLAlchemy wants it. Printing this hides the password."""
        return parse_database_url(self.database_url)

    @property
    def heartbeat_seconds(self) -> float:
        """Not a setting: with beats half a timeout apart, every worker would wait for ever to reap others."""
        return self.worker_timeout_seconds / 8

    @property
    def webhook_key(self) -> bytes:
        return _webhook_key(self.webhook_secret or "")

    @field_validator("sources", mode="before")
    @classmethod
    def _check_sources(cls, given: object) -> object:
        with suppress(ValueError, ArgumentError):
            sources = json.loads(given) if isinstance(given, str) else given
            if isinstance(sources, dict) and all(map(make_url, sources.values())):
                return sources
        raise ValueError("""give names and database URLs as JSON: {"warehouse": "postgresql://..."}""")

    @field_validator("webhook_url")
    @classmethod
    def _check_webhook_url(cls, url: str | None) -> str | None:
        if url is not None and not url.startswith(("http://", "https://")):
            raise ValueError("it must start with https:// or http://")
        return url

    @field_validator("webhook_secret")
    @classmethod
    def _check_webhook_secret(cls, secret: str | None, info: ValidationInfo) -> str | None:
        if info.data.get("webhook_url") and not _webhook_key(secret or ""):
            raise ValueError("webhooks need a secret; make one with `echo whsec_$(openssl rand -base64 32)`")
        return secret

    @field_validator("database_url")
    @classmethod
    def _check_database_url(cls, value: str) -> str:
        parse_database_url(value)
        return value

    @field_validator("admin_key")
    @classmethod
    def _check_admin_key(cls, key: SecretStr | None) -> SecretStr | None:
        if key is None:
            return None
        text = key.get_secret_value()
        if len(text) < SHORTEST_ADMIN_KEY or not all("!" <= character <= "~" for character in text):
            raise ValueError(
                f"a key is at least {SHORTEST_ADMIN_KEY} ASCII characters with no spaces; "
                "make one with `openssl rand -hex 32`"
            )
        return key

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _ignore_case(cls, value: object) -> object:
        return value.lower() if isinstance(value, str) else value


def _webhook_key(secret: str) -> bytes:
    """As the Standard Webhooks libraries read a secret. Empty if they cannot."""
    with suppress(ValueError):
        return b64decode(secret.removeprefix("whsec_") + "==")
    return b""
