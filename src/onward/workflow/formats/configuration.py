"""`onward.yml`, and the repositories that workflow files bring along."""

from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from onward.workflow.formats.entries import Entry, Item
from onward.workflow.formats.workflows import read_launch_settings
from onward.workflow.model import Configuration, Library, Provider, Repository, Runner, Schedule, Webhook

EVENTS = ("approval", "successful", "failed", "error", "canceled")
LOOPBACK = ("localhost", "127.0.0.1", "::1")


def read_configuration(root: Entry) -> Configuration:
    def section[T](key: str, read: Callable[[str, Item], T | None]) -> dict[str, T]:
        return {name: value for name, item in _named(root[key]) if (value := read(name, item))}

    library = Library(
        inventories=section("inventories", _inventory),
        repositories=section("repositories", _repository),
        runners=section("runners", _runner),
        webhooks=section("webhooks", _webhook),
    )
    provider = _provider(root["oidc"].entry()) if root["oidc"] else None
    configuration = Configuration(library, section("schedules", _schedule), provider)
    root.warn_of_unknown_keys()
    return configuration


def read_project(entry: Entry) -> Repository | None:
    """Return an entry of `projects`, unless it is not in git."""
    name, url = entry["name"].text(), entry["scm_url"].text()
    if name and url and entry["scm_type"].text() in (None, "git"):
        return Repository(name, url, entry["scm_branch"].text(), credential=entry["credential"].name())
    return None


def _named(section: Item) -> Iterator[tuple[str, Item]]:
    """Yield a section's items, which are a map by name or a list of maps with `name`."""
    if not section.is_list:
        by_name = section.entry()
        yield from ((name, by_name[name]) for name in by_name.names())
        return
    seen = set()
    for entry in section.entries():
        if name := entry.required("name", f'the entry of "{section.key}"'):
            if name in seen:
                entry.report.error(entry.line, f'repeated name "{name}"')
            seen.add(name)
            yield name, entry.item


def _inventory(name: str, item: Item) -> str | None:
    if item and not item.is_map:
        return item.text()
    entry = item.entry()
    path = entry.required("path", f'the inventory "{name}"')
    entry.warn_of_unknown_keys("name", "description")
    return path


def _repository(name: str, item: Item) -> Repository | None:
    if item and not item.is_map:
        return Repository(name, url) if (url := item.text()) else None
    entry = item.entry()
    url = entry["scm_url"].text() or entry.required("url", f'the repository "{name}"')
    branch, holds_workflows = entry.first("branch", "scm_branch").text(), bool(entry["workflows"].flag())
    credential = entry["credential"].name()
    entry.warn_of_unknown_keys("name", "description")
    return Repository(name, url, branch, holds_workflows, credential) if url else None


def _url(item: Item, *, encrypted: bool = False) -> str | None:
    if (url := item.text()) is None:
        return None
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        is_sound = False
    if "@" in url.partition("//")[2].partition("/")[0]:
        item.report.error(item.line, f'"{item.key}" must not hold a login. Store it as a credential')
    elif not is_sound:
        item.must_be("an http or https URL")
    elif encrypted and parts.scheme != "https" and parts.hostname not in LOOPBACK:
        item.must_be("an https URL")
    return url


def _runner(name: str, item: Item) -> Runner:
    entry, owner = item.entry(), f'the runner "{name}"'
    entry.required("url", owner)
    entry["type"].choice(("awx",))
    runner = Runner(
        name,
        url=(_url(entry["url"]) or "").rstrip("/"),
        credential=entry.required("credential", owner) or "",
        api_prefix=f"/{(entry['api_prefix'].text() or 'api/v2').strip('/')}/",
        verify_tls=entry["verify_tls"].flag() is not False,
        ca_file=entry["ca_file"].text(),
    )
    entry.refuse_unknown_keys("name", "description")
    return runner


def _webhook(name: str, item: Item) -> Webhook:
    entry = item.entry()
    webhook = Webhook(
        name,
        url=_url(entry["url"]),
        url_credential=entry["url_credential"].name(),
        credential=entry["credential"].name(),
        events=tuple(event for each in entry["events"].items() if (event := each.choice(EVENTS))) or EVENTS,
        workflows=entry["workflows"].names(),
    )
    if bool(webhook.url) == bool(webhook.url_credential):
        entry.report.error(entry.line, f'the webhook "{name}" needs either "url" or "url_credential"')
    entry.refuse_unknown_keys("name", "description")
    return webhook


def _schedule(name: str, item: Item) -> Schedule:
    from onward.workflow import recurrence  # Only a project with schedules pays for its libraries.

    entry, owner = item.entry(), f'the schedule "{name}"'
    catch_up = entry["catch_up"].integer()
    schedule = Schedule(
        name,
        workflow=entry.required("workflow", owner) or "",
        cron=entry["cron"].text(),
        rrule=entry["rrule"].text(),
        timezone=entry["timezone"].text() or "UTC",
        enabled=entry["enabled"].flag() is not False,
        catch_up=3600 if catch_up is None else catch_up,
        variables=entry["extra_vars"].variables(),
        settings=read_launch_settings(entry),
    )
    try:
        recurrence.check(schedule)
    except recurrence.BadRule as fault:
        entry.report.error(entry[fault.key].line, f"{owner}: {fault}")
    entry.refuse_unknown_keys("name", "description")
    return schedule


def _provider(entry: Entry) -> Provider:
    entry.required("issuer", '"oidc"')
    roles = entry["roles"].entry()
    provider = Provider(
        issuer=_url(entry["issuer"], encrypted=True) or "",
        client_id=entry.required("client_id", '"oidc"') or "",
        credential=entry["credential"].name(),
        label=entry["label"].text() or "single sign-on",
        scopes=tuple(dict.fromkeys(["openid", *(entry["scopes"].names() or ("profile", "email"))])),
        username_claim=entry["username_claim"].text() or "preferred_username",
        groups_claim=entry["groups_claim"].text() or "groups",
        roles={group: roles[group].names() for group in roles.names()},
    )
    entry.refuse_unknown_keys()
    return provider
