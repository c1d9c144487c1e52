"""kombu's queue in PostgreSQL, with workers that are told of a message instead of asking for one all the time.

Its own `use_notify` would have every sender alter the queue's triggers and hold a listening connection.
"""

import time
from queue import Empty
from typing import Any

import psycopg
from kombu.transport import pgmq

from patchdiff.notify import NOTIFY, UNTOLD_SECONDS, listen

CHANNEL = "patchdiff_queue"


class Channel(pgmq.Channel):
    def _put(self, queue: str, message: dict[str, Any], **options: Any) -> None:
        super()._put(queue, message, **options)  # type: ignore[no-untyped-call]
        assert self.pgmq.pool is not None
        with self.pgmq.pool.connection() as sender:
            sender.execute(NOTIFY, [CHANNEL, ""])


class Transport(pgmq.Transport):
    Channel = Channel
    cycle: Any
    channels: list[Any]
    polling_interval: float
    _listener: psycopg.Connection | None = None

    def drain_events(self, connection: object, timeout: float | None = None, **_: Any) -> None:
        # Before the first look, or a message that comes just after it would not be heard of.
        self._listener = self._listener or listen(CHANNEL)
        started = time.monotonic()
        while True:
            try:
                self.cycle.get(self._deliver, timeout=timeout)
                return
            except Empty:
                left = UNTOLD_SECONDS if timeout is None else started + timeout - time.monotonic()
            if left <= 0:
                raise TimeoutError
            # Nobody notifies a full worker of its own free place. It asks the database nothing until then.
            has_room = all(channel.qos.can_consume() for channel in self.channels)
            pause = min(left, UNTOLD_SECONDS if has_room else self.polling_interval)
            list(self._listener.notifies(timeout=pause, stop_after=1))

    def close_connection(self, connection: object) -> None:
        listener, self._listener = self._listener, None
        if listener:
            listener.close()
        super().close_connection(connection)
