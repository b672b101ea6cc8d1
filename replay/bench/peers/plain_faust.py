"""The direct build: Faust records, a Table, and the window encoded again at every event."""

import asyncio
from typing import Any

import faust

from detector.touch.features.filling import WINDOW
from replay.bench.peers.shared import Detector, arguments, mark_start
from streams.kafka.topics import PARTITIONS


class Touch(faust.Record):
    t: float
    x: float
    y: float
    pointer: int = 0
    action: str = ""
    type: str = ""
    end: bool = False


async def main() -> None:
    given = arguments()
    detector = Detector(given.broker, given.prefix)
    app = faust.App(
        given.group,
        broker=f"kafka://{given.broker}",
        datadir=given.folder,
        web_enabled=False,
        topic_partitions=PARTITIONS,
        loop=asyncio.get_running_loop(),
    )
    touches = app.topic(f"{given.prefix}.touches", key_type=str, value_type=Touch)
    alerts = app.topic(f"{given.prefix}.alerts")
    table = app.Table("sessions", default=lambda: {"events": [], "open": [], "alerted": []})

    async def judge(stream: Any) -> None:
        async for key, touch in stream.items():
            mark_start()
            session = table[key]
            session["open"].append(touch.asdict())
            if touch.action == "up" or touch.type == "click":
                session["events"] = [*session["events"], session["open"]][-WINDOW:]
                session["open"], slot = [], detector.sessions.open()
                points = [point for event in session["events"] for point in event]
                for alert in detector.judge(key, slot, points, True, session["alerted"]):
                    await alerts.send(key=key, value=alert)
                detector.sessions.close(slot)
            table[key] = session

    app.agent(touches)(judge)
    await app.start()
    await app.wait_until_stopped()


if __name__ == "__main__":
    asyncio.run(main())
