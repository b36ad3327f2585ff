"""AWX's lists: filters, order and pages, over a query or over what the files define."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

import sqlalchemy as sa
from fastapi import Request

from onward.jobs.store import LARGEST_ID, Session
from onward.workflow.problems import InvalidField, Missing, Refused

PAGE_SIZE, LARGEST_PAGE = 25, 200
MOST_VALUES = 1000
NOT_FILTERS = ("page", "page_size", "order_by", "format", "no_truncate")
COMPARISONS = {"exact": operator.eq, "gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}

type Json = dict[str, Any]


@dataclass(frozen=True)
class Wanted:
    tests: list[tuple[str, str, Any]]
    order: list[tuple[str, bool]]
    """Each field, and whether it is reversed."""
    page: int
    size: int


def of_items(request: Request, items: Sequence[Json], fields: Mapping[str, type] | None = None) -> Json:
    wanted = _wanted(request, fields or {"id": int, "name": str}, ())
    found = [
        item
        for item in items
        if all(
            item[name] in value if test == "in" else COMPARISONS[test](item[name], value)
            for name, test, value in wanted.tests
        )
    ]
    for name, is_reversed in reversed(wanted.order):
        found.sort(key=operator.itemgetter(name), reverse=is_reversed)
    start = (wanted.page - 1) * wanted.size
    return _page(request, wanted, len(found), found[start : start + wanted.size])


def of_query(
    request: Request,
    session: Session,
    query: sa.Select[Any],
    columns: Mapping[str, sa.Column[Any]],
    describe: Callable[[sa.Select[Any]], list[Json]],
) -> Json:
    """Times only give an order. The column `id` settles ties."""
    types = {name: int if isinstance(each.type, sa.Integer) else str for name, each in columns.items()}
    times = [name for name, each in columns.items() if isinstance(each.type, sa.Double)]
    wanted = _wanted(request, {name: kind for name, kind in types.items() if name not in times}, times)
    for name, test, value in wanted.tests:
        query = query.where(columns[name].in_(value) if test == "in" else COMPARISONS[test](columns[name], value))
    count = session.execute(query.with_only_columns(sa.func.count(), maintain_column_froms=True)).scalar_one()
    order = [_ordered(columns[name], is_reversed) for name, is_reversed in wanted.order]
    page = query.order_by(*order).limit(wanted.size).offset((wanted.page - 1) * wanted.size)
    # Sorting only the ids can often be done within an index.
    ids = session.execute(page.with_only_columns(columns["id"])).scalars().all() if count else []
    return _page(request, wanted, count, describe(query.where(columns["id"].in_(ids)).order_by(*order)))


def _ordered(column: sa.Column[Any], is_reversed: bool) -> sa.ColumnElement[Any]:
    """What has not yet happened comes last, as in AWX."""
    if not column.nullable:
        return column.desc() if is_reversed else column.asc()
    return column.desc().nulls_first() if is_reversed else column.asc().nulls_last()


def _wanted(request: Request, fields: Mapping[str, type], only_ordering: Sequence[str]) -> Wanted:
    given, tests = request.query_params, []
    for key, text in given.multi_items():
        name, _, test = (key, "", "exact") if key in fields else key.rpartition("__")
        if key in NOT_FILTERS:
            continue
        if name not in fields or test not in (*COMPARISONS, "in"):
            raise Refused(InvalidField(key, f"is no filter here. The fields are {', '.join(fields)}"))
        values = [
            _value(key, each, fields[name]) for each in (text.split(",", MOST_VALUES) if test == "in" else [text])
        ]
        tests.append((name, test, values if test == "in" else values[0]))
    order = {each.removeprefix("-"): each.startswith("-") for each in given.get("order_by", "").split(",") if each}
    if order.keys() - {*fields, *only_ordering}:
        raise Refused(InvalidField("order_by", f"must be among {', '.join([*fields, *only_ordering])}"))
    order.setdefault("id", next(iter(order.values()), False))
    page, size = (
        _value(key, given.get(key, str(usual)), int) for key, usual in [("page", 1), ("page_size", PAGE_SIZE)]
    )
    return Wanted(tests, list(order.items()), max(page, 1), min(size or PAGE_SIZE, LARGEST_PAGE))


def _value(key: str, text: str, kind: type) -> Any:
    if kind is int and not (text.isdecimal() and len(text) < 11 and int(text) <= LARGEST_ID):
        raise Refused(InvalidField(key, f"must be a whole number from 0 to {LARGEST_ID}"))
    return kind(text)


def _page(request: Request, wanted: Wanted, count: int, results: Sequence[Json]) -> Json:
    def path_of(page: int) -> str:
        others = [(key, value) for key, value in request.query_params.multi_items() if key != "page"]
        return f"{request.scope['path']}?{urlencode([*others, ('page', page)])}"

    if wanted.page > 1 and not results:
        raise Missing("Invalid page.")
    return {
        "count": count,
        "next": path_of(wanted.page + 1) if wanted.page * wanted.size < count else None,
        "previous": path_of(wanted.page - 1) if wanted.page > 1 else None,
        "results": results,
    }


def resource(kind: str, collection: str, number: int, name: str, related: Sequence[str] = (), **more: Any) -> Json:
    """Return what every object has. Clients navigate by `related`."""
    url = f"/api/v2/{collection}/{number}/"
    links = {each: f"{url}{each}/" for each in related}
    return {"id": number, "type": kind, "url": url, "name": name, "related": links, "summary_fields": {}} | more
