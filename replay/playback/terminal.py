"""What a replay shows while it runs, and when it is done."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.text import Text

from replay.playback.tables import Table
from streams.base.tables import print_table
from streams.base.text import printable


class Terminal:
    """Prints text as text: nothing is read as markup."""

    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style), soft_wrap=True)

    @contextmanager
    def progress(
        self, description: str, total: int | None = None
    ) -> Iterator[Callable[[int], None]]:
        """Show a bar, on a terminal only. Yields a function that takes how much is done."""
        columns = TextColumn(printable(description), markup=False), BarColumn()
        with Progress(
            *columns,
            TaskProgressColumn(),
            TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not self._console.is_terminal,
        ) as bar:
            task = bar.add_task(description, total=total)
            yield lambda done: bar.update(task, completed=done)

    def show(self, tables: Iterable[Table]) -> None:
        for table in tables:
            self.say("")
            self.say(table.title, "bold")
            print_table(table.header, table.rows, table.text_columns)
            if table.caption:
                self._console.print(Text(table.caption, "dim"))
