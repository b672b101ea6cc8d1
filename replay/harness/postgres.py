"""A PostgreSQL server of one's own, for tests and benchmarks."""

import os
import secrets
import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

_USER = "nobody" if os.geteuid() == 0 else None
"""The server refuses to run as root."""


def why_no_postgres() -> str | None:
    return None if _programs() else "no PostgreSQL server is installed (apt install postgresql)"


class LocalPostgres:
    """Runs for the length of a `with` block, on a socket in a private folder and on no port.

    Unless it is `durable`, it does not wait for the disk.
    """

    def __init__(self, durable: bool = False) -> None:
        self._durable = durable

    def __enter__(self) -> Self:
        self.folder = Path(mkdtemp(prefix="tapwatch-postgres-"))
        if _USER:
            shutil.chown(self.folder, _USER)
        self._run("initdb", "-U", "tapwatch", "--auth=trust", "--no-sync", "--no-locale", "-EUTF8")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.stop()
        finally:
            shutil.rmtree(self.folder)

    def start(self) -> None:
        options = f"-k {self.folder} -c listen_addresses= -c fsync={self._durable}"
        self._run("pg_ctl", "start", "--log", str(self.folder / "log"), "-o", options)

    def stop(self) -> None:
        """Break every connection, as a crash would."""
        self._run("pg_ctl", "stop", "--mode=immediate")

    def new_database(self) -> str:
        """Make an empty database, and return its URL."""
        name = f"history_{secrets.token_hex(4)}"
        self._run("createdb", "--host", str(self.folder), "-U", "tapwatch", name)
        return f"postgresql://tapwatch@/{name}?host={self.folder}"

    def _run(self, program: str, *arguments: str) -> None:
        subprocess.run(
            [(_programs() or Path()) / program, *arguments],
            env={"PGDATA": str(self.folder / "data"), "PATH": os.defpath},
            cwd=self.folder,
            user=_USER,
            check=True,
            stdout=subprocess.DEVNULL,
        )


def _programs() -> Path | None:
    """Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None
