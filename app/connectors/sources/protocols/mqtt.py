"""Messages from an MQTT broker. A pull listens for a long while, and a source is pulled by one worker at a time."""

import hashlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from queue import Empty, SimpleQueue
from typing import Any, ClassVar, Literal

import orjson
from pydantic import Field, SecretStr, field_validator

from app.connectors.sources.json_points import JsonPoint
from app.connectors.sources.mqtt_backlog import Backlog
from app.connectors.sources.rows import Row, Unusable, batches
from app.connectors.sources.source import Batch, Host, LocalPath, Source, Unreadable, require
from app.core.durations import Duration
from app.core.errors import Invalid
from app.core.fields import Timezone

PAYLOAD_BYTES = 1_000_000
BATCH_SECONDS = 2
LONGEST_LISTEN = timedelta(hours=11)  # within the time limit of a pull
# A broker sends only so many messages ahead of their acknowledgement: Mosquitto 20, some others 10.
IN_FLIGHT = 10


class MqttPoint(JsonPoint):
    topic: str = Field(min_length=1)
    retained: bool = False
    """Take the broker's kept message for the present value, though it has no time. Right for a state, not a meter."""

    @field_validator("topic")
    @classmethod
    def _filter(cls, topic: str) -> str:
        levels = topic.split("/")
        if "#" in levels[:-1] or any(len(level) > 1 and set(level) & set("+#") for level in levels):
            raise Invalid("+ must be a whole level of the topic, and # the whole last level")
        return topic


class MqttSource(Source):
    listens: ClassVar[bool] = True

    type: Literal["mqtt"]
    host: Host
    port: int | None = Field(None, ge=1, le=65_535)
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: LocalPath | None = None
    client_id: str | None = Field(None, min_length=1)
    points: list[MqttPoint] = Field(min_length=1)
    series: dict[str, str] = Field(default_factory=dict)
    """From topics, or from the names in payloads, to ids."""
    timezone: Timezone | None = None
    every: Duration = Field(timedelta(seconds=1), ge=timedelta(seconds=1))
    timeout: Duration = Field(timedelta(seconds=15), ge=timedelta(seconds=1))
    listen: Duration = Field(LONGEST_LISTEN, ge=timedelta(seconds=1), le=LONGEST_LISTEN)

    def client_id_from(self, salt: str) -> str:
        """Makes an id that every broker must accept, of at most 23 letters and digits."""
        topics = "\n".join(sorted(f"{point.topic} {point.series}" for point in self.points))
        return "meterwatch" + hashlib.sha256((topics + salt).encode()).hexdigest()[:12]

    def fetch(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        """In the session of `client_id`. Without one, the broker keeps nothing."""
        session = self.client_id or ""
        newest_stored = since and since + self.reread
        expects_backlog = any(point.time is not None for point in self.points)
        return self._listen(session, self.listen, now, Backlog(newest_stored, now) if expects_backlog else None)

    def sample(self, since: datetime | None, now: datetime) -> Iterator[Batch]:
        """In a session of its own, since a second client of the same name would throw the service out."""
        return self._listen("", min(self.timeout, self.listen), now, None)

    def _listen(self, session: str, span: timedelta, now: datetime, backlog: Backlog | None) -> Iterator[Batch]:
        began = time.monotonic()

        def clock(monotonic: float) -> datetime:
            return now + timedelta(seconds=monotonic - began)

        inbox: SimpleQueue[Any] = SimpleQueue()
        client = self._connect(session, inbox)
        try:
            subscribed = session_lost = False
            stop = began + span.total_seconds()
            while not subscribed or time.monotonic() < stop:
                news = _gather(inbox)
                subscribed |= news.subscribed
                session_lost |= news.new_session
                # A message's timestamp is its arrival by the monotonic clock.
                rows = [row for message in news.messages for row in self._rows(message, clock(message.timestamp))]
                if rows or (subscribed and not news.failure):
                    heard = list(batches(rows, self.timezone, self.series, live_at=clock(time.monotonic())))
                    if backlog:
                        heard += backlog.gaps(heard, news.drained, session_lost=session_lost)
                    # An empty batch tells the service that the broker is there, and lets it stop listening.
                    yield from heard or [Batch.empty()]
                for message in news.messages:
                    client.ack(message.mid, message.qos)  # only now, when it is stored
                if news.failure:
                    raise news.failure
                if not subscribed and time.monotonic() - began > self.timeout.total_seconds():
                    raise Unreadable(f"{self.host} did not answer in {self.timeout.total_seconds():g} s")
        finally:
            client.disconnect()
            client.loop_stop()

    def _connect(self, session: str, inbox: SimpleQueue[Any]) -> Any:
        require("paho", "mqtt")
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        # The broker keeps what has a time of its own while we are away. It must not keep the rest, which would be
        # stamped with the time of our return.
        untimed = {point.topic for point in self.points if point.time is None}
        topics = sorted({(point.topic, int(point.topic not in untimed)) for point in self.points})

        def on_connect(client: Any, _: Any, flags: Any, reason: Any, properties: Any) -> None:
            if reason.is_failure:
                inbox.put(Unreadable(f"{self.host} refused the connection: {reason}"))
            else:
                if not flags.session_present:
                    inbox.put("new session")
                client.subscribe(topics)

        def on_subscribe(client: Any, _: Any, mid: int, reasons: list[Any], properties: Any) -> None:
            refused = [topic for (topic, _), reason in zip(topics, reasons, strict=False) if reason.is_failure]
            inbox.put(Unreadable(f"{self.host} refused the topic {refused[0]}") if refused else "subscribed")

        # After a lost connection the pull fails, which shows in the source's status, and the next pull connects again.
        client = Client(
            CallbackAPIVersion.VERSION2, session, clean_session=not session, manual_ack=True, reconnect_on_failure=False
        )
        client.on_connect, client.on_subscribe = on_connect, on_subscribe
        client.on_message = lambda client, _, message: inbox.put(message)
        client.on_disconnect = lambda *_: inbox.put(Unreadable(f"the connection to {self.host} was lost"))
        client.connect_timeout = self.timeout.total_seconds()
        if self.username:
            client.username_pw_set(self.username, self.password.get_secret_value() if self.password else None)
        secure = self.tls or self.ca_file is not None
        port = self.port or (8883 if secure else 1883)
        try:
            if secure:
                client.tls_set(ca_certs=str(self.ca_file) if self.ca_file else None)
            client.connect(self.host, port, keepalive=min(max(int(self.timeout.total_seconds()), 5), 600))
        except OSError as error:
            raise Unreadable(f"cannot connect to {self.host}:{port}: {error.strerror or error}") from None
        client.loop_start()
        return client

    def _rows(self, message: Any, arrived: datetime) -> Iterator[Row]:
        from paho.mqtt.client import topic_matches_sub

        points = [
            point
            for point in self.points
            if topic_matches_sub(point.topic, message.topic)
            and (not message.retain or point.time is not None or point.retained)
        ]
        if not points or not message.payload:  # an empty message only clears a retained one
            return
        if len(message.payload) > PAYLOAD_BYTES:
            yield message.topic, None, Unusable(f"message is larger than {PAYLOAD_BYTES / 1e6:g} MB")
            return
        text = message.payload.decode("utf-8-sig", "replace")
        try:
            document = orjson.loads(text)
        except orjson.JSONDecodeError:
            document = text
        for point in points:
            if point.value and isinstance(document, str):
                yield message.topic, document, Unusable("message is not JSON")
            else:
                # Several topics for one series are its zones.
                alone = {other.topic for other in self.points if other.series == point.series} == {message.topic}
                origin = None if point.series and alone else message.topic
                yield from point.rows(document, arrived.replace(microsecond=0), origin)


@dataclass(frozen=True)
class _News:
    """What came from the broker in one moment."""

    messages: list[Any]
    subscribed: bool
    new_session: bool
    failure: Unreadable | None
    drained: bool
    """Whether the broker has nothing more waiting. If it had, it would have filled our window of messages."""


def _gather(inbox: SimpleQueue[Any]) -> _News:
    """What arrives in a moment; less where the broker is waiting for us, or the connection has news."""
    events: list[Any] = []
    unacknowledged, deadline = 0, time.monotonic() + BATCH_SECONDS
    while (left := deadline - time.monotonic()) > 0:
        try:
            events.append(inbox.get(timeout=min(left, 0.02) if unacknowledged >= IN_FLIGHT else left))
        except Empty:
            break
        if isinstance(events[-1], str | Unreadable):
            break
        unacknowledged += events[-1].qos > 0
    messages = [event for event in events if not isinstance(event, str | Unreadable)]
    return _News(
        messages=messages,
        subscribed="subscribed" in events,
        new_session="new session" in events,
        failure=next((event for event in events if isinstance(event, Unreadable)), None),
        drained=unacknowledged < IN_FLIGHT and len(messages) == len(events),
    )
