"""One partition's local copy of its changelog, with an index of sessions by age."""

import shutil
from collections.abc import Generator, Iterator
from pathlib import Path
from types import TracebackType

from rocksdict import (
    BlockBasedOptions,
    BottommostLevelCompaction,
    Cache,
    CompactOptions,
    DBCompressionType,
    Options,
    Rdict,
    WriteBatch,
)

from detector.errors import TapwatchError
from streams.state import records
from streams.state.records import Changes, Session, Stamp

Entries = Generator[tuple[bytes, bytes], None, None]

_STAMP, _PARTIAL = b"~stamp", b"~partial"
_AGE = b"~age/"
"""Followed by eight bytes of partition time and a key. Entries go stale, and are checked."""
_CACHE = Cache(8 * 2**20)
_BUFFER_BYTES, _WRITE_BYTES = 2 * 2**20, 7 * 2**20


class StoreError(TapwatchError):
    """RocksDB failed. The store can be rebuilt from the changelog."""

    def __init__(self, path: Path, cause: BaseException) -> None:
        super().__init__(f"the store in {path} failed: {cause}")
        self.path = path


class _Guard:
    """rocksdict raises bare Exception, or a Rust panic, which is not even that."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        if error is not None and type(error).__name__ in ("Exception", "PanicException"):
            raise StoreError(self._path, error) from error


class Store:
    """Holds only what has been committed. Every method raises StoreError."""

    def __init__(self, path: Path) -> None:
        self._guard = _Guard(path)
        with self._guard:
            self._db = Rdict(str(path), _options())

    def get(self, key: bytes) -> bytes | None:
        with self._guard:
            value: bytes | None = self._db.get(key)
        return value

    def stamp(self) -> Stamp | None:
        value = self.get(_STAMP)
        return None if value is None else records.decode(value, Stamp)

    def is_partial(self) -> bool:
        """Whether it holds only some of the changes that came after its stamp."""
        return self.get(_PARTIAL) is not None

    def apply(self, changes: Changes, stamp: Stamp, expired_to: int = 0) -> None:
        """Write the changes, and drop the index below the time `expired_to`.

        Many changes go in several writes. The stamp is in the last, so after a crash between two
        of them the changelog supplies them all again.
        """
        batch, forgets = WriteBatch(raw_mode=True), False
        if expired_to > 0:
            batch.delete_range(_age(0), _age(expired_to))
        for key, value in changes:
            if value is None:
                batch.delete(key)
                continue
            batch.put(key, value)
            forgets |= key == records.FORGOTTEN
            if key.startswith(records.SESSION):
                seen = records.decode(value, Session).seen
                batch.put(_age(seen) + key.removeprefix(records.SESSION), b"")
            if batch.size_in_bytes() > _WRITE_BYTES:
                batch.put(_PARTIAL, b"")
                self._write(batch)
                batch = WriteBatch(raw_mode=True)
        batch.delete(_PARTIAL)
        batch.put(_STAMP, records.encode(stamp))
        self._write(batch)
        if forgets:
            with self._guard:
                self._purge()

    def under(self, prefix: bytes) -> dict[bytes, bytes]:
        return dict(self._scan(prefix, prefix + b"\xff"))

    def entries(self) -> Entries:
        """Every record of the changelog. The store's own keys sort after them."""
        return self._scan(b"", b"~")

    def sessions(self) -> Iterator[tuple[bytes, Session]]:
        for key, value in self._scan(records.SESSION, records.SESSION[:-1] + b"0"):  # After "/".
            yield key.removeprefix(records.SESSION), records.decode(value, Session)

    def seen_between(self, start: int, end: int) -> Iterator[bytes]:
        """Keys of sessions that were saved with such a time, and may have been seen since."""
        return (key[len(_AGE) + 8 :] for key, _ in self._scan(_age(start), _age(end)))

    def close(self) -> None:
        with self._guard:
            self._db.close()

    def _write(self, batch: WriteBatch) -> None:
        large = batch.size_in_bytes() > _BUFFER_BYTES
        with self._guard:
            self._db.write(batch)
            if large:  # It would otherwise stay in memory until the next write.
                self._db.flush(wait=False)

    def _purge(self) -> None:
        """Rewrite every file, since a deleted value otherwise stays until its file is compacted."""
        options = CompactOptions()
        options.set_bottommost_level_compaction(BottommostLevelCompaction.force())
        self._db.flush()
        self._db.compact_range(None, None, options)

    def _scan(self, start: bytes, end: bytes) -> Entries:
        with self._guard:
            cursor = self._db.iter()
            try:
                cursor.seek(start)
                while cursor.valid() and (key := cursor.key()) < end:
                    yield key, cursor.value()
                    cursor.next()
                cursor.status()
            finally:
                del cursor  # A traceback that held it would keep the store locked.


def wipe(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _age(time: int) -> bytes:
    return _AGE + time.to_bytes(8)


def _options() -> Options:
    table = BlockBasedOptions()
    table.set_block_cache(_CACHE)
    table.set_bloom_filter(10, False)
    options = Options(raw_mode=True)  # Otherwise values are pickled.
    options.set_block_based_table_factory(table)
    options.set_write_buffer_size(_BUFFER_BYTES)
    options.set_compression_type(DBCompressionType.none())
    options.set_max_open_files(64)
    options.set_keep_log_file_num(2)
    return options
