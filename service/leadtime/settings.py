"""Every `LEADTIME_*` variable."""

from typing import Literal

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import URL

from leadtime.database_urls import parse_database_url
from leadtime.limits import Limits

SHORTEST_ADMIN_KEY = 24


class Settings(BaseSettings):
    # A refused value may hold a password, so errors leave the input out.
    model_config = SettingsConfigDict(
        env_prefix="LEADTIME_", env_ignore_empty=True, hide_input_in_errors=True
    )

    database_url: str = Field("sqlite:///leadtime.db", repr=False)
    admin_key: SecretStr | None = None
    train_threads: int | None = Field(None, ge=1)
    cache_bytes: int = Field(512 * 2**20, ge=1)
    worker_timeout_seconds: float = Field(15.0, ge=1, le=86_400)
    max_attempts: int = Field(3, ge=1)
    log_format: Literal["auto", "console", "json"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    limits: Limits = Field(default_factory=Limits)

    @property
    def url(self) -> URL:
        """`database_url` as SQLAlchemy wants it. Printing this hides the password."""
        return parse_database_url(self.database_url)

    @property
    def heartbeat_seconds(self) -> float:
        """Not a setting: with beats half a timeout apart, every worker would wait for ever to reap others."""
        return self.worker_timeout_seconds / 8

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
