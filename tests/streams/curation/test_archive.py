import pytest

from detector.errors import FormatError
from streams.alerts.findings import Archive
from tests.streams.test_reader import alert, publish


def test_an_alert_comes_back_whole_and_a_newer_format_is_refused(any_rig):
    evidence = {"reasons": ["why"], "other_matches": ["x"], "trajectory": {"t": [1.5, None]}}
    publish(any_rig, raised := alert("a", evidence=evidence))
    (finding,) = Archive().read(any_rig.settings, any_rig.topics.alerts)
    assert finding.whole() == raised
    publish(any_rig, alert("b", format=2))
    with pytest.raises(FormatError, match="format 2"):
        Archive().read(any_rig.settings, any_rig.topics.alerts)
