from streams.console.refresher import Refreshed
from tests.streams.rig import eventually


def test_a_refresher_logs_an_unexpected_error_once_and_goes_on(logged):
    divisors = iter([0, 0, 0])
    with Refreshed("share", lambda: 1 / next(divisors, 2), 0.01, None) as share:
        eventually(lambda: share.value)
    assert (share.value, share.error) == (0.5, "")
    assert [each.exc_info[0] for each in logged("refresh failed")] == [ZeroDivisionError]
