"""How a reviewer's change is made: plan it, check it, and commit it unless the check objects."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated

from cyclopts import Parameter

from detector.core.references import Member
from detector.errors import RefusedError, TapwatchError
from streams.curation.check import Report, check
from streams.curation.known import Known, Sample
from streams.patterns.edit import Edit
from streams.patterns.publisher import Publisher
from streams.settings import Settings


@Parameter(name="*", negative=())
@dataclass(frozen=True)
class Options:
    """How a change is to be made. These are also the flags of every command that is checked."""

    reason: str = ""
    """Recorded with the change for good, so leave players' names out of it."""
    dry_run: bool = False
    """Only show what it would do, and who would stop or start being caught."""
    force: bool = False
    """Go ahead even if the check objects."""
    expect: Annotated[str | None, Parameter(parse=False)] = None
    """The `Catalog.stamp` that the reviewer saw. By default it is the present one."""

    def require_reason(self) -> None:
        if not (self.reason.strip() or self.dry_run):
            raise TapwatchError("give a reason: it is recorded with the change")


@dataclass
class Outcome:
    """`findings` is what the check saw, and `done` is what the change does."""

    findings: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)
    done: list[str] = field(default_factory=list)
    version: int | None = None
    shadow: bool = False
    retracted: int = 0
    members: list[Member] = field(default_factory=list)
    """The sessions of a new reference."""
    dry_run: bool = False

    def take(self, report: Report) -> None:
        self.findings += report.lines
        self.objections += [*report.objections, *filter(None, [report.surprise])]

    @property
    def lines(self) -> list[str]:
        causes = "; ".join(self.objections)
        if not self.dry_run:
            forced = [f"Forced, although {causes}."] if causes else []
            return [*self.findings, *forced, *self.done]
        refusal = [f"Unless forced, it would be refused: {causes}."] if causes else []
        unchanged = "Nothing was published or changed. The result would have been:"
        return [*self.findings, *refusal, unchanged, *(f"  {each}" for each in self.done)]


class CheckError(RefusedError):
    """The check objects to a change. Nothing was written."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(f"refused: {'; '.join(outcome.objections)}; --force overrides this")
        self.outcome = outcome


class Editor:
    """Makes changes in one lane. It keeps what it has read, so make a new one for each request."""

    def __init__(self, publisher: Publisher) -> None:
        publisher.catch_up()
        self.publisher, self.known = publisher, Known(publisher)
        self.budget = Settings(**publisher.connection.model_dump()).budget
        """The workers' false-alert budget, as the settings file or the environment gives it."""
        self._records_read = publisher.catalog.records_read

    def check(
        self,
        edit: Edit,
        released: Callable[[Sample], bool] = lambda _: False,
        pattern: str | None = None,
        live_until: float = -1,
    ) -> Report:
        return check(self.known, edit, self.budget, released, pattern, live_until)

    def apply(
        self, plan: Callable[[Edit], Outcome], options: Options, key: str | None = None
    ) -> Outcome:
        """Raises CheckError, or StaleError if someone else changes the pointer `key` first."""

        def checked(edit: Edit) -> Outcome:
            if self._records_read != edit.catalog.records_read:  # Alerts may have changed too.
                self._records_read = edit.catalog.records_read
                self.known.refresh()
            outcome = plan(edit)
            outcome.dry_run = options.dry_run
            if options.dry_run:
                edit.clear()
            elif outcome.objections and not options.force:
                raise CheckError(outcome)
            elif outcome.objections:
                edit.note(
                    f"forced, although {'; '.join(outcome.objections)}", key or edit.fitter.lane
                )
            return outcome

        self.publisher.catch_up()
        expect = {key: options.expect or self.publisher.catalog.stamp(key)} if key else {}
        return self.publisher.commit(checked, options.reason, expect)
