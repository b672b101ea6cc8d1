"""What a replay shows while it runs, and when it is done."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from replay.playback.tables import Table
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
            laid_out = _lay_out(table)
            least = sum((column.min_width or 0) + 1 for column in laid_out.columns) - 1
            Console(width=max(self._console.width, least)).print(laid_out)
            if table.caption:
                self._console.print(Text(table.caption, "dim"))


def _lay_out(table: Table) -> RichTable:
    rows = [[printable(cell) for cell in row] for row in table.rows]
    columns = [_column(table, place, cells) for place, cells in enumerate(zip(*rows, strict=True))]
    laid_out = RichTable(*columns, box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for row in rows:
        laid_out.add_row(*map(Text, row))
    return laid_out


def _column(table: Table, place: int, cells: Sequence[str]) -> Column:
    """Names and numbers are never broken or cut, even if the table then outgrows the terminal."""
    words = place < table.text_columns
    header = table.header[place] if words else table.header[place].replace(" ", "\n", 1)
    wraps = words and place > 0 and any(" " in cell for cell in cells)
    unbroken = [*header.splitlines(), *(" ".join(cells).split() if wraps else cells)]
    width = max(map(cell_len, unbroken))
    return Column(header, justify="left" if words else "right", no_wrap=not wraps, min_width=width)
