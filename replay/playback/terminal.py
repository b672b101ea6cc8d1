"""What a replay shows while it runs, and when it is done."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager

from rich.console import Console
from rich.text import Text

from detector.core.progress import progress_bar
from replay.playback.tables import Table
from streams.base.tables import print_table
from streams.base.text import printable


class Terminal:
    """Prints text as text: nothing is read as markup."""

    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False)

    def say(self, text: str, style: str = "") -> None:
        self._console.print(Text(printable(text), style), soft_wrap=True)

    def progress(
        self, description: str, total: int | None = None
    ) -> AbstractContextManager[Callable[[float], None]]:
        return progress_bar(printable(description), total)

    def show(self, tables: Iterable[Table]) -> None:
        for table in tables:
            self.say("")
            self.say(table.title, "bold")
            print_table(table.header, table.rows, table.text_columns)
            if table.caption:
                self._console.print(Text(table.caption, "dim"))
