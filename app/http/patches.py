"""PATCH bodies are JSON merge patches (RFC 7396): what is left out stays, and null restores the default."""

from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import Body
from pydantic import BaseModel

from app.errors import Invalid
from app.fields import Model, validated

Patch = Annotated[dict[str, Any], Body(description="The fields to change", examples=[{"name": "Sports hall"}])]


def _merged(stored: Any, patch: Any) -> Any:
    if not (isinstance(stored, dict) and isinstance(patch, Mapping)):
        return patch
    merged = stored | {key: _merged(stored.get(key), value) for key, value in patch.items()}
    return {key: value for key, value in merged.items() if value is not None}


def patched(model: type[Model], stored: BaseModel, patch: Mapping[str, Any]) -> Model:
    fields = stored.model_dump(mode="json", include=set(model.model_fields), exclude_defaults=True)
    if patch.get("id", fields["id"]) != fields["id"]:
        raise Invalid("id: cannot be changed")
    return validated(model, _merged(fields, patch))
