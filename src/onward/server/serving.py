"""Runs the server: HTTP on the main thread, and jobs and chores on another, so that neither holds the other up."""

import asyncio
import gc
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn

from onward.jobs import environment, home, recovery
from onward.jobs.claims import Worker
from onward.jobs.delivery import service
from onward.jobs.delivery.pool import Pool, repeat
from onward.jobs.processes.client import Processes
from onward.jobs.processes.spawn import ServerProcess
from onward.server import app, schedules
from onward.server.identity import tokens
from onward.server.live import Hub
from onward.server.site import Site
from onward.workflow import files
from onward.workflow.formats.configuration import LOOPBACK
from onward.workflow.problems import Refused

SCHEDULE_SECONDS = 0.5
EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(
    project: Path, host: str, port: int, allowed: Sequence[str], drain_seconds: float, engine: ServerProcess | None
) -> None:
    files.read_configuration(project)
    url, slots = environment.public_url(), environment.max_jobs()
    hosts = frozenset(name.lower() for name in (*LOOPBACK, host, *allowed, *_named_by(url)))
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port))
        scheduler = stack.enter_context(recovery.open_scheduler())
        site = Site(project, scheduler, hosts, url, Hub(scheduler.store))
        if not site.store.is_shared:
            if home.is_alive(site.owner):
                raise Refused(f"another server already serves {project}")
            stack.enter_context(home.ownership(site.owner))
        worker = Worker(stack.enter_context(home.ownership()), slots)
        shown = "127.0.0.1" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        news = _greeting(site, url or f"http://{shown}:{listener.getsockname()[1]}", host)
        asyncio.run(_run(site, listener, _Background(site, worker, engine, drain_seconds), news))


def _named_by(url: str) -> list[str]:
    try:
        parts = urlsplit(url)
        if url and (parts.scheme not in ("http", "https") or not parts.hostname or parts.path):
            raise ValueError
    except ValueError:
        raise Refused(f'the URL must look like https://onward.example.com, without a path, and not "{url}"') from None
    return [parts.hostname] if parts.hostname else []


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError) as error:
        raise Refused(f"cannot listen on {host}, port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def _greeting(site: Site, address: str, host: str) -> str:
    with site.store.writing() as session:
        token = tokens.setup_link_token(session)
    lines = [f"Onward serves {site.project} at {address}"]
    if token:
        lines.append(f'Set the password of the user "admin" with this link, which works once: {address}/setup#{token}')
    if host not in LOOPBACK and not site.url.startswith("https:"):
        lines.append("Passwords and tokens cross the network unencrypted. Put a TLS proxy in front, and give --url.")
    if site.store.is_shared:
        lines.append("Jobs go to workers. Start one with: onward worker")
    return "\n".join(lines)


class _Background:
    def __init__(self, site: Site, worker: Worker, engine: ServerProcess | None, drain_seconds: float) -> None:
        self._site, self._worker, self._engine, self._drain_seconds = site, worker, engine, drain_seconds
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._pool: Pool | None = None

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._work())

    def interrupt(self) -> None:
        """Stop. Called again, stop running jobs too."""
        if self._site.stopping.is_set() and self._pool:
            self._pool.lose_patience()
        elif not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._stop.set)
        self._site.stopping.set()

    async def _work(self) -> None:
        site = self._site
        with service.running([repeat(SCHEDULE_SECONDS, partial(asyncio.to_thread, schedules.tick, site))]):
            if self._engine is None:
                with service.running(service.housekeeping(site.scheduler)):
                    await self._stop.wait()
                return
            with closing(Processes(site.store.seal, (site.project, self._engine))) as processes:
                pool = self._pool = Pool(site.scheduler, processes, self._worker)
                site.scheduler.on_queue = partial(self._loop.call_soon_threadsafe, pool.wake)
                await service.work(pool, pool.feed(site.owner), self._stop, self._drain_seconds)
                site.scheduler.on_queue = lambda: None


class _Http(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Pages stay up while running jobs end."""
        yield


async def _run(site: Site, listener: socket.socket, background: _Background, greeting: str) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, background.interrupt)
    http = _Http(
        uvicorn.Config(
            app.create(site),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,
        )
    )
    gc.freeze()  # The libraries' objects are here to stay, and scanning them would delay a hand-off.
    answering = asyncio.create_task(http.serve([listener]))
    print(greeting, flush=True)
    with service.running([site.hub.run()]):
        try:
            await asyncio.to_thread(background.run)
        finally:
            site.hub.close()
            http.should_exit = True
            await answering
