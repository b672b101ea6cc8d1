"""A progress bar for work that a person waits for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import get_console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


@contextmanager
def progress_bar(description: str, total: float | None = 1) -> Iterator[Callable[[float], None]]:
    """Show a bar, on a terminal only. Yields a function that takes how much is done."""
    columns = TextColumn(description, markup=False), BarColumn(), TaskProgressColumn()
    hidden = not get_console().is_terminal
    with Progress(
        *columns, TimeElapsedColumn(), transient=True, refresh_per_second=4, disable=hidden
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda done: bar.update(task, completed=done)
