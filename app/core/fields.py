"""Field types that definitions and requests share, and how their errors are worded."""

import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, time
from functools import cache
from typing import Annotated, Any, TypeVar
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    WithJsonSchema,
    model_validator,
)

from app.core.errors import Complaint, Invalid, UserError

EARLIEST = datetime(1980, 1, 1, tzinfo=UTC)
LATEST = datetime(2100, 1, 1, tzinfo=UTC)
LARGEST_VALUE = 1e15
MOST_COMPLAINTS = 5
MOST_KEYS = 100
ID_PATTERN = r"^[a-z0-9_-][a-z0-9._-]{0,99}$"
_UNSTORABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff]")

Model = TypeVar("Model", bound=BaseModel)


class Strict(BaseModel):
    """Input from a person or a program. A misspelt key is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_a_flood(cls, given: Any) -> Any:
        """Every unknown key makes an error of its own, and making a hundred thousand would hold up all requests."""
        if isinstance(given, dict) and len(given) > MOST_KEYS:
            raise Invalid(f"has {len(given):,} keys, and takes only {', '.join(cls.model_fields)}")
        return given


def storable_text(text: str) -> str:
    """The text with a question mark for each character that a text column cannot or should not hold."""
    return _UNSTORABLE.sub("?", text)


def _printable(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise Invalid("contains a control character")
    return text


def _one_line(text: str) -> str:
    return " ".join(text.split())


@cache
def known_timezones() -> set[str]:
    return available_timezones() - {"Factory", "localtime"}


def _known_timezone(name: str) -> str:
    if name not in known_timezones():
        typed = name.lower().replace(" ", "_")
        meant = [zone for zone in known_timezones() if typed in (zone.lower(), zone.lower().rpartition("/")[2])]
        # Names such as US/Eastern are only kept for compatibility.
        example = min((zone for zone in meant if not zone.startswith(("US/", "Canada/"))), default="America/New_York")
        raise Invalid(f"{name[:60]!r} is not a time zone; use an IANA name such as {example}")
    return name


def _mail_address(typed: str) -> str:
    """Only a bare address in ASCII, so that it can be nothing but one recipient."""
    address = typed.strip()
    if len(address) > 254 or not re.fullmatch(r"[\w%+'-]+(\.[\w%+'-]+)*@[\w-]+(\.[\w-]+)*", address, re.ASCII):
        raise Invalid("write one mail address, like name@example.org")
    return address


def plausible(moment: datetime) -> datetime:
    if moment.tzinfo is None:
        raise Invalid("needs an offset, such as Z or -05:00")
    if not EARLIEST <= moment < LATEST:
        raise Invalid(f"must lie in the years {EARLIEST.year} to {LATEST.year - 1}")
    return moment.astimezone(UTC)


def _on_the_wall(clock: time) -> time:
    if clock.tzinfo:
        raise Invalid("is a time of day at the site, like 07:30, and takes no offset")
    return clock


Id = Annotated[str, StringConstraints(pattern=ID_PATTERN)]
Name = Annotated[str, StringConstraints(max_length=200), AfterValidator(_printable), AfterValidator(_one_line)]
Text = Annotated[str, StringConstraints(max_length=5_000), AfterValidator(_printable)]
MailAddress = Annotated[str, AfterValidator(_mail_address), Field(examples=["name@example.org"])]
Timezone = Annotated[str, AfterValidator(_known_timezone), Field(examples=["America/New_York"])]
Instant = Annotated[datetime, AfterValidator(plausible)]
# JSON Schema's own format for a time of day demands an offset.
WallClock = Annotated[time, AfterValidator(_on_the_wall), WithJsonSchema({"type": "string", "examples": ["07:30"]})]
Value = Annotated[float, Field(ge=-LARGEST_VALUE, le=LARGEST_VALUE, allow_inf_nan=False)]


# Pydantic's causes in a programmer's words, by the start of their type, as a page says them.
_ON_A_PAGE = {
    "greater_than_equal": "must be {ge} or more",
    "greater_than": "must be more than {gt}",
    "less_than_equal": "must be {le} or less",
    "less_than": "must be less than {lt}",
    "float": "must be a number",
    "finite": "must be a number",
    "int": "must be a whole number",
    "datetime": "must be a date and a time",
    "date": "must be a date",
    "time_delta": "must be a length of time",
    "time": "must be a time of day",
    "string_too_long": "can have at most {max_length} characters",
    "string_too_short": "must be filled in",
    "string_pattern": "is not written as it should be",
    "too_long": "can have at most {max_length} entries",
    "too_short": "needs at least {min_length}",
    "literal": "must be one of the choices offered",
    "missing": "must be filled in",
}


def _complaint(error: Mapping[str, Any]) -> Complaint:
    """The input is left out, since it may be a credential."""
    type, context = error["type"], error.get("ctx", {})
    cause = error["msg"].removeprefix("Value error, ")
    plain = next((words for start, words in _ON_A_PAGE.items() if type.startswith(start)), None)
    on_page = plain.format(**{name: _limit(value) for name, value in context.items()}) if plain else None
    if isinstance(raised := context.get("error"), UserError):
        on_page = raised.complaints[0].on_page
    elif type == "extra_forbidden":
        cause = "unknown key"
    elif type == "missing":
        cause = "is required"
    elif type in ("dict_type", "model_type", "model_attributes_type"):
        cause = "must be keys and values, as in { ... }"
    elif context.get("pattern") == ID_PATTERN:
        cause = on_page = "an id is up to 100 lower-case letters, digits, '-', '_' and '.', and does not begin with '.'"
    field = ".".join(str(part)[:100] for part in error["loc"] if not str(part).startswith("function-"))
    return Complaint(field or None, cause, on_page or cause)


def _limit(value: Any) -> Any:
    return f"{value:,.15g}" if isinstance(value, float) else value


def refusal_of(errors: Iterable[Mapping[str, Any]]) -> Invalid:
    """Pydantic's errors as one, whose message is `field: cause` for the first few."""
    errors = list(errors)
    return Invalid.of([_complaint(error) for error in errors[:MOST_COMPLAINTS]], len(errors[MOST_COMPLAINTS:]))


def validated(model: type[Model], fields: Mapping[str, Any]) -> Model:
    """For input that FastAPI does not see as a whole, such as a command's options or a patched definition."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise refusal_of(error.errors()) from None
