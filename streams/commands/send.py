"""`tapwatch send`."""

from collections import Counter
from pathlib import Path

from streams.commands.files import lane_of_files, read_files, require_files
from streams.lanes import Lane
from streams.producer import PositionProducer, TouchProducer, session_key
from streams.settings import Connection


def send(
    *files: Path,
    segment: str | None = None,
    device: str | None = None,
    end: bool = True,
    connection: Connection | None = None,
) -> None:
    """Send recorded sessions to a deployment, as a game's backend would.

    Every file is checked before the first point is sent. The alerts are real ones, and name the
    files' players. To try a file without a deployment, use `tapwatch replay`.

    Parameters
    ----------
    files
        Tables of points, or NetEase folders. A `z` column means avatars. Labels are not sent.
    segment
        A build, platform or region, which alerts will carry.
    device
        An id of the phone or computer, where a file names none. Farms show it.
    end
        End each session after its last point. Use --no-end if more of it will follow.
    """
    require_files(files)
    kind = PositionProducer if lane_of_files(files) is Lane.POSITIONS else TouchProducer
    parts = Counter(session_key(each.session) for each in read_files(files))
    points, total = 0, len(parts)
    try:
        with kind(connection) as producer:
            for recording in read_files(files):
                parts[key := session_key(recording.session)] -= 1  # It may go on in a later file.
                last = end and not parts[key]
                producer.send_recording(recording, segment=segment, device=device, end=last)
                points += len(recording.points)
    except KeyboardInterrupt:
        print(f"Stopped, with {len(+parts):,} of {total:,} sessions still to send.")
        raise
    print(f"Sent {points:,} points of {total:,} sessions to {producer.topic}.")
