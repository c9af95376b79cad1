"""How this process runs, from `METERWATCH_*` variables. What it watches is in `config.py`."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.db.embedded import default_data_dir
from app.durations import Duration
from app.errors import Invalid
from app.fields import explain


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="METERWATCH_", env_ignore_empty=True, hide_input_in_errors=True)

    config: Path | None = None
    database_url: SecretStr | None = None
    data_dir: Path = Field(default_factory=default_data_dir)
    postgres_bin: Path | None = None
    admin_token: SecretStr | None = Field(None, min_length=16)
    public_url: str | None = Field(None, pattern=r"^https?://[^/?#@\s]+(/[\w./~-]*)?$")
    cors_origins: Annotated[list[str], NoDecode] = []
    requests_per_second: int = Field(1_000, ge=1)
    share_answers_for: Duration = Field(timedelta(seconds=1), le=timedelta(minutes=1))
    keep_other_forecasts: Duration = Field(timedelta(days=90), ge=timedelta(days=1))
    replay_refit_every: Duration = Field(timedelta(days=7), ge=timedelta(days=1))
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split(cls, origins: Any) -> Any:
        return origins.replace(",", " ").split() if isinstance(origins, str) else origins

    @property
    def path_prefix(self) -> str:
        """Where a reverse proxy has mounted the service."""
        return urlsplit(self.public_url or "").path.rstrip("/")


def load_settings(**given: Any) -> Settings:
    """Command-line options, where given, win over the environment."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        named = [{**found, "loc": [f"METERWATCH_{found['loc'][0]}".upper()]} for found in error.errors()]
        raise Invalid(explain(named)) from None
