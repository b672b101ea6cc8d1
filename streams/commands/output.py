"""Printing a topic's records: a table on a terminal, JSON Lines anywhere else."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, Literal, TypeVar

import msgspec

from streams.base.tables import TablePrinter
from streams.reader import TopicReader

T = TypeVar("T")
Format = Literal["table", "jsonl"]

_PAGE = 1000
"""Rows that are measured before any is printed."""


@dataclass(frozen=True)
class Listing(Generic[T]):
    noun: str
    columns: Mapping[str, Callable[[T], object]]
    to_json: Callable[[T], Any]

    def show(
        self, reader: TopicReader[T], wanted: Callable[[T], bool], follow: bool, form: Format | None
    ) -> None:
        table, printer = is_table(form), TablePrinter(list(self.columns))
        for page in _pages(reader, wanted, follow, _PAGE if table else 1):
            if table:
                printer.print([cell(each) for cell in self.columns.values()] for each in page)
            else:
                print_json(self.to_json(page[0]))
            sys.stdout.flush()
        if table and not printer.started:
            print(f"No {self.noun} to show from {reader.topic}.")
        if reader.skipped:
            print(f"Skipped {reader.skipped:,} records that are not {self.noun}.", file=sys.stderr)


def is_table(form: Format | None) -> bool:
    return form == "table" or (form is None and sys.stdout.isatty())


def print_json(value: object) -> None:
    """Print one line of JSON Lines, in which no character can drive a terminal or reorder text."""
    line = msgspec.json.encode(value).decode()
    if not line.isprintable():
        line = "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in line)
    sys.stdout.buffer.write(line.encode() + b"\n")


def _pages(
    reader: TopicReader[T], wanted: Callable[[T], bool], follow: bool, size: int
) -> Iterator[list[T]]:
    size = 1 if reader.group else size  # A group must not move past what is still unprinted.
    yield from _batched(filter(wanted, reader.read_to_end()), size)
    if follow:
        yield from _batched(filter(wanted, reader.follow()), 1)


def _batched(records: Iterable[T], size: int) -> Iterator[list[T]]:
    records = iter(records)
    while page := list(islice(records, size)):
        yield page
