"""Talks to a runner's REST API, and to no other host."""

import asyncio
import json
import ssl
from collections.abc import AsyncGenerator, Awaitable, Callable
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import httpx

from onward.jobs.secrets.credentials import Credential
from onward.workflow.model import Runner
from onward.workflow.problems import Refused

PAGE_SIZE = 200
MOST_PAGES = 10_000
REPLY_BYTES = 64 << 20
REQUEST_SECONDS = 60
FIRST_WAIT, LONGEST_WAIT = 0.25, 30.0
PASSING = (408, 429)

type Json = dict[str, Any]


class Unreachable(Refused):
    """There was no reply, or one that says to try later."""


class Rejected(Refused):
    def __init__(self, message: str, status: int, body: str) -> None:
        super().__init__(message)
        self.status, self.body = status, body


class Client:
    def __init__(self, runner: Runner, credential: Credential, folder: Path) -> None:
        fields = credential.fields
        token = fields.get("token") or fields.get("value")
        if not token and "password" not in fields:
            raise Refused(f'the credential "{credential.name}" holds neither a token nor a password')
        verify: ssl.SSLContext | bool = False
        if runner.verify_tls:
            try:
                verify = ssl.create_default_context(cafile=folder / runner.ca_file if runner.ca_file else None)
            except OSError as error:
                raise Refused(f'cannot read the ca_file of the runner "{runner.name}": {error}') from None
        self.name, self._base = runner.name, f"{runner.url}{runner.api_prefix}"
        self._http = httpx.AsyncClient(
            verify=verify,
            timeout=REQUEST_SECONDS,
            auth=None if token else (fields.get("username", ""), fields["password"]),
            headers={"Authorization": f"Bearer {token}"} if token else {},
        )
        self.before_retry: Callable[[Unreachable, float], Awaitable[None]] = lambda _, wait: asyncio.sleep(wait)
        """Waits between two tries of a GET, and raises to give up."""

    async def close(self) -> None:
        await self._http.aclose()

    async def get(self, path: str, **query: Any) -> Json:
        wait = FIRST_WAIT
        while True:
            try:
                return await self.request("GET", path, params=query or None)
            except Unreachable as trouble:
                await self.before_retry(trouble, wait)
                wait = min(2 * wait, LONGEST_WAIT)

    async def each(self, path: str, **query: Any) -> AsyncGenerator[Json]:
        """Yield a list's items, page after page."""
        page = await self.get(path, page_size=PAGE_SIZE, **query)
        for _ in range(MOST_PAGES):
            for item in page["results"]:
                yield item
            if not page.get("next"):
                return
            page = await self.get(page["next"])
        raise Refused(f'the runner "{self.name}" sent more than {MOST_PAGES:,} pages of {path}')

    async def request(self, method: str, path: str, **options: Any) -> Json:
        url = urljoin(self._base, path)
        if urlsplit(url)[:2] != urlsplit(self._base)[:2]:
            raise Refused(f'the runner "{self.name}" pointed to another host, {urlsplit(url).hostname}')
        what, body = f"{method} {urlsplit(url).path}", bytearray()
        try:
            async with self._http.stream(method, url, **options) as reply:
                async for piece in reply.aiter_bytes():
                    body += piece
                    if len(body) > REPLY_BYTES:
                        raise Refused(f'the reply of the runner "{self.name}" to {what} is too large')
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unreachable(
                f'the runner "{self.name}" did not answer {what}: {str(error) or type(error).__name__}'
            ) from None
        answered = f'the runner "{self.name}" answered {what} with {reply.status_code}'
        if reply.is_server_error or reply.status_code in PASSING:
            raise Unreachable(answered)
        if not reply.is_success:
            raise Rejected(answered, reply.status_code, body[:65_536].decode(errors="replace"))
        try:
            return dict(json.loads(body or "{}"))
        except (ValueError, TypeError, RecursionError):
            raise Unreachable(f"{answered}, but not with a JSON object") from None
