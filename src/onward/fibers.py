"""Cooperative threads for the controller.

Ansible's action plugins are blocking code, and its plugin loader is not thread-safe. A fiber runs such code
unchanged, and gives way to the others only where it waits here, so nothing needs a lock and the process can
fork at any moment. The main fiber runs the event loop whenever it has to wait.
"""

from __future__ import annotations

import contextlib
import heapq
import itertools
import os
import selectors
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import cast

from greenlet import getcurrent, greenlet

from onward.timing import clock

READ, WRITE = selectors.EVENT_READ, selectors.EVENT_WRITE

type Callback = Callable[[], object]


class _Loop:
    def __init__(self) -> None:
        self.main = getcurrent()
        self.selector = selectors.DefaultSelector()
        self.ready: deque[Callback] = deque()
        self.timers: list[tuple[float, int, list[Callback]]] = []
        self.order = itertools.count()

    def turn(self) -> None:
        """Run what is ready, or else wait for input. Input comes before timers, so silence is real silence."""
        if self.ready:
            self.ready.popleft()()
            return
        timeout = max(0.0, self.timers[0][0] - time.monotonic()) if self.timers else None
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()  # Whoever reads a pipe must see which task the run is waiting for.
        before = time.monotonic()
        events = self.selector.select(timeout)
        now = time.monotonic()
        if clock.requests_out:
            clock.waited(now - before)
        for key, mask in events:
            for event in (READ, WRITE):
                if mask & event and (callback := key.data.get(event)):
                    callback()
        while self.timers and self.timers[0][0] <= now:
            for callback in heapq.heappop(self.timers)[2]:
                callback()


_loop = _Loop()


def reset_after_fork() -> None:
    """Make the current fiber the main one of a new loop, and close the descriptors that the old one watched."""
    global _loop
    _abandoned.append(_loop)
    for fd in list(_loop.selector.get_map()):
        os.close(cast(int, fd))
    _loop = _Loop()


# Freeing a suspended fiber would run its `finally` clauses, which belong to the parent process.
_abandoned: list[_Loop] = []


def watch(fd: int, event: int, callback: Callback) -> None:
    """Call back, without waiting inside the callback, each time the descriptor is ready."""
    if key := _loop.selector.get_map().get(fd):
        key.data[event] = callback
        _loop.selector.modify(fd, key.events | event, key.data)
    else:
        _loop.selector.register(fd, event, {event: callback})


def unwatch(fd: int, events: int = READ | WRITE) -> None:
    if key := _loop.selector.get_map().get(fd):
        for event in (READ, WRITE):
            if events & event:
                key.data.pop(event, None)
        if key.data:
            _loop.selector.modify(fd, key.events & ~events, key.data)
        else:
            _loop.selector.unregister(fd)


def call_later(seconds: float, callback: Callback) -> Callback:
    """Set a timer, and return the function that cancels it."""
    callbacks = [callback]
    heapq.heappush(_loop.timers, (time.monotonic() + seconds, next(_loop.order), callbacks))
    return callbacks.clear


class Future[T]:
    """A value or error that fibers can wait for. The first one set stands."""

    def __init__(self) -> None:
        self.done = False
        self._value: T | None = None
        self._error: BaseException | None = None
        self._waiters: list[greenlet] = []

    def set(self, value: T) -> None:
        if not self.done:
            self.done, self._value = True, value
            if self._waiters:
                _loop.ready.append(self._wake)

    def fail(self, error: BaseException) -> None:
        if not self.done:
            self._error = error
            self.set(cast(T, None))

    def _wake(self) -> None:
        while self._waiters:
            self._waiters[0].switch()

    def wait(self, timeout: float | None = None) -> T:
        """Return the value, raise the error, or raise TimeoutError, which then stands for all who wait."""
        if not self.done:
            cancel = None if timeout is None else call_later(timeout, lambda: self.fail(TimeoutError()))
            try:
                self._suspend()
            finally:
                if cancel:
                    cancel()
        if self._error:
            raise self._error
        return cast(T, self._value)

    def _suspend(self) -> None:
        me = getcurrent()
        if me is _loop.main:
            while not self.done:
                _loop.turn()
            return
        self._waiters.append(me)
        try:
            _loop.main.switch()
        finally:
            self._waiters.remove(me)


class Canceled(BaseException):
    """Raised inside a fiber, where it waits, to end it."""


class Fiber[T](Future[T]):
    """Runs a function beside the caller, with context variables of its own."""

    def __init__(self, function: Callable[[], T]) -> None:
        super().__init__()
        self._function = function
        self._greenlet = greenlet(self._run, _loop.main)
        _loop.ready.append(self._greenlet.switch)

    def _run(self) -> None:
        try:
            self.set(self._function())
        except (Exception, Canceled) as error:
            self.fail(error)

    def cancel(self) -> None:
        _loop.ready.append(lambda: self.done or self._greenlet.throw(Canceled()))


def for_each[T](items: Iterable[T], function: Callable[[T], object], limit: int) -> None:
    """Call the function for each item, in order and at most `limit` at a time. An error starts nothing more."""
    queue = deque(items)

    def work() -> None:
        try:
            while queue:
                function(queue.popleft())
        finally:
            queue.clear()

    workers = [Fiber(work) for _ in range(min(limit, len(queue)))]
    for worker in workers:
        with contextlib.suppress(Exception):
            worker.wait()
    for worker in workers:
        worker.wait()


def sleep(seconds: float) -> None:
    woken: Future[None] = Future()
    call_later(seconds, lambda: woken.set(None))
    woken.wait()


class Slots:
    """A semaphore that serves fibers in the order they came."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._queue: deque[Future[None]] = deque()

    def __enter__(self) -> None:
        if self._free:
            self._free -= 1
        else:
            self._queue.append(turn := Future[None]())
            turn.wait()

    def __exit__(self, *_: object) -> None:
        if self._queue:
            self._queue.popleft().set(None)
        else:
            self._free += 1


def in_thread[T](function: Callable[[], T]) -> T:
    """Wait for a blocking call, such as a prompt, while the other fibers go on."""
    outcome: list[Callback] = []
    result: Future[T] = Future()
    ours, theirs = socket.socketpair()

    def work() -> None:
        with theirs:
            try:
                value = function()
                outcome.append(lambda: result.set(value))
            except BaseException as error:
                failure = error
                outcome.append(lambda: result.fail(failure))
            theirs.send(b".")

    threading.Thread(target=work, daemon=True).start()
    with ours:
        watch(ours.fileno(), READ, lambda: outcome[0]())
        try:
            return result.wait()
        finally:
            unwatch(ours.fileno())
