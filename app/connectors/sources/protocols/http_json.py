"""A web service that answers GET with JSON."""

import itertools
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self
from urllib.parse import quote
from zoneinfo import ZoneInfo

import httpx
from pydantic import BaseModel, ConfigDict, Field, SecretStr, model_validator

from app.connectors.sources import home_assistant, influxdb, web
from app.connectors.sources.credentials import credentials_in
from app.connectors.sources.home_assistant_logbook import read_downtimes
from app.connectors.sources.json_points import JsonPath, JsonPoint, find, is_empty_list
from app.connectors.sources.rows import Row, Unusable, batches
from app.connectors.sources.source import Batch, LocalPath, Source, Unreadable
from app.core.durations import Duration
from app.core.errors import Invalid
from app.core.fields import Timezone
from app.core.grid import HOUR
from app.ingest.states import AT_REST_AFTER

PAGE_BYTES = 50_000_000
PAGES = 10_000

Page = tuple[web.Reply, Any, list[list[Row]]]
"""A reply, its JSON, and the rows that each point finds there."""


class CutShort(Unreadable):
    """The server left rows out of its reply."""


class Paging(BaseModel):
    """With `next` alone, that is the next page's address. With `parameter` too, it is a cursor to send as that.

    With `parameter` alone, pages or rows are counted until a page is empty.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    next: JsonPath | None = None
    parameter: str | None = None
    counts: Literal["pages", "rows"] = "pages"
    first: int | None = None


class HttpSource(Source):
    type: Literal["http"]
    url: web.WebAddress
    params: dict[str, str | int] = Field(default_factory=dict, repr=False)
    headers: dict[str, SecretStr] = Field(default_factory=dict)
    ca_file: LocalPath | None = None
    points: list[JsonPoint] = Field(min_length=1)
    series: dict[str, str] = Field(default_factory=dict)
    timezone: Timezone | None = None
    paging: Paging = Paging()
    history: Duration = timedelta(days=730)
    """How far back the first pull asks."""
    window: Duration = Field(timedelta(days=7), ge=timedelta(hours=1))
    """The most that one request asks for, where it has an `{until}`."""

    @model_validator(mode="after")
    def _can_be_asked(self) -> Self:
        if any(point.series is None and point.name is None for point in self.points):
            raise Invalid("each point needs a series, or the path to a name")
        if not all(value.get_secret_value().isascii() for value in self.headers.values()):
            raise Invalid("a header may hold only ASCII characters")
        return self

    @property
    def keeps_history(self) -> bool:
        return self._mentions("{since") or any(
            point.time and {"*", "$1", "$2"} & {*point.time} for point in self.points
        )

    def secrets(self) -> list[str]:
        plain = {name for name in self.headers if name.lower() in ("accept", "content-type", "user-agent")}
        asked = str(httpx.URL("http://host", params=self.params))
        return credentials_in([self.model_dump(exclude={"headers": plain}), asked])

    @property
    def zone_of_history(self) -> str | None:
        return self.timezone if self.keeps_history else None

    @property
    def is_home_assistant(self) -> bool:
        return home_assistant.HISTORY_PATH in self.url.get_secret_value()

    @property
    def may_lag(self) -> bool:
        """Home Assistant stamps each state as it arrives."""
        return self._mentions("{since") and not self.is_home_assistant

    def earliest(self, now: datetime) -> datetime:
        return now - self.history

    def fetch(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        since, now = since or self.earliest(now), now.replace(microsecond=0)
        if self.is_home_assistant:
            return self._states(since, now)
        return batches(self._rows(since, now), self.timezone, self.series, live_at=None if self.keeps_history else now)

    def _mentions(self, placeholder: str) -> bool:
        return any(placeholder in str(text) for text in (self.url.get_secret_value(), *self.params.values()))

    @property
    def _asks_for_spans(self) -> bool:
        return self._mentions("{since") and self._mentions("{until")

    def _client(self) -> httpx.Client:
        headers = {name: value.get_secret_value() for name, value in self.headers.items()}
        return web.client(self.timeout, headers, self.ca_file)

    def _rows(self, since: datetime, now: datetime) -> Iterator[Row]:
        unmatched = set(range(len(self.points)))
        with self._client() as client:
            for start, stop in _windows(since, now, self.window if self._asks_for_spans else timedelta.max):
                for reply, document, found in self._whole_pages(client, start, stop, now):
                    for at, rows in enumerate(found):
                        yield from rows
                        if rows or is_empty_list(document, self.points[at].value) or influxdb.is_empty(document):
                            unmatched.discard(at)
                    last = reply
        for at in sorted(unmatched):
            yield web.excerpt(last.body), None, Unusable(f"nothing at the path {'.'.join(self.points[at].value)}")

    def _states(self, since: datetime, now: datetime) -> Iterator[Batch]:
        """Reads Home Assistant's history, from early enough to know which sensors were at rest by `since`."""
        windows = list(_windows(since - AT_REST_AFTER, now, self.window // HOUR * HOUR))
        api = httpx.URL(self.url.get_secret_value().partition(home_assistant.HISTORY_PATH)[0] + "/api/")
        with self._client() as client:
            if (downtimes := read_downtimes(client, api, windows)) is None:
                yield Batch.missing(1, "Home Assistant has no logbook to say when it was off; add that integration")
            history = home_assistant.StateHistory(self.series, downtimes or ())
            for start, stop in windows:
                # Without an end, Home Assistant gives one day. Without the initial state, a sensor at rest is unknown.
                address = self._address(start - home_assistant.LEAD, stop).copy_remove_param("skip_initial_state")
                pages = self._pages(client, address.copy_set_param("end_time", stop.isoformat()), now)
                yield history.read([row for _, _, found in pages for rows in found for row in rows], start, stop)

    def _whole_pages(self, client: httpx.Client, start: datetime, stop: datetime, now: datetime) -> Iterator[Page]:
        """Reads a span of time, in halves where the server cuts its reply short."""
        try:
            yield from self._pages(client, self._address(start, stop), now)
        except CutShort:
            if stop - start <= HOUR or not self._asks_for_spans:
                raise
            middle = start + max((stop - start) // (2 * HOUR), 1) * HOUR
            yield from self._whole_pages(client, start, middle, now)
            yield from self._whole_pages(client, middle, stop, now)

    def _address(self, since: datetime, until: datetime) -> httpx.URL:
        fillings: dict[str, str] = {}
        for name, moment in (("since", since), ("until", until)):
            fillings |= {
                f"{{{name}}}": f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
                f"{{{name}_local}}": f"{moment.astimezone(ZoneInfo(self.timezone or 'UTC')):%Y-%m-%dT%H:%M:%S}",
                f"{{{name}_seconds}}": str(int(moment.timestamp())),
                f"{{{name}_milliseconds}}": str(int(moment.timestamp()) * 1000),
            }
        url, params = self.url.get_secret_value(), {name: str(value) for name, value in self.params.items()}
        for placeholder, filling in fillings.items():
            url = url.replace(placeholder, quote(filling, safe=":"))
            params = {name: value.replace(placeholder, filling) for name, value in params.items()}
        return httpx.URL(url).copy_merge_params(params) if params else httpx.URL(url)

    def _pages(self, client: httpx.Client, first: httpx.URL, now: datetime) -> Iterator[Page]:
        paging, url = self.paging, first
        counted = paging.parameter if paging.next is None else None
        count = int(paging.counts == "pages") if paging.first is None else paging.first
        previous = None
        for page in itertools.count(1):
            reply = web.get(client, url, PAGE_BYTES, {counted: count} if counted else None)
            document = reply.json()
            found = [list(point.rows(document, now, self._origin(point))) for point in self.points]
            _check_reply(reply, document, found)
            if any(found) and found == previous:
                raise Unreadable(f"{url.host} gave the same page twice; check the paging settings")
            yield reply, document, found
            previous = found
            following = reply.next_link if paging.next is None else find(document, paging.next)
            if not (any(found) if counted else following):
                return
            if page == PAGES:
                raise Unreadable(f"{url.host} has more than {PAGES:,} pages for one request; ask for a shorter window")
            if counted:
                count += 1 if paging.counts == "pages" else max(map(len, found))
            elif paging.parameter:
                url = first.copy_set_param(paging.parameter, str(following))
            else:
                url = self._next_address(first, reply, str(following))

    def _origin(self, point: JsonPoint) -> str | None:
        """Several points for one series are its zones."""
        return ".".join(point.value) if sum(other.series == point.series for other in self.points) > 1 else None

    def _next_address(self, first: httpx.URL, reply: web.Reply, link: str) -> httpx.URL:
        url = reply.url.join(link)
        if not web.same_origin(url, reply.url):
            raise Unreadable(f"{first.host} puts its next page on another server, {url.host}, which is not followed")
        return url.copy_with(userinfo=first.userinfo) if web.same_origin(url, first) else url


def _windows(since: datetime, now: datetime, length: timedelta) -> Iterator[tuple[datetime, datetime]]:
    """Splits the time up to `now` into spans to ask for. There is always at least one."""
    # From a full hour, so that a service which averages never replaces a whole interval with a part of it.
    start = since.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    while now - start > length:
        yield start, start + length
        start += length
    yield start, now


def _check_reply(reply: web.Reply, document: Any, found: list[list[Row]]) -> None:
    """Raises where a reply with the status 200 says that it failed, or that it is incomplete."""
    error = influxdb.error_in(document)
    if not any(value is not None for rows in found for _, _, value in rows):
        error = error or find(document, ("error",)) or find(document, ("errors",))
    if error:
        raise Unreadable(f"{reply.url.host} answered with an error: {web.excerpt(str(error).encode())}")
    if influxdb.is_partial(document):
        raise CutShort(
            f"{reply.url.host} marks its reply as partial; ask for fewer rows, with both {{since}} and {{until}} "
            "or with GROUP BY time(...), or raise the server's max-row-limit"
        )
