"""Signing in through a real OpenID Connect provider on loopback, in Chromium."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from detector.errors import TapwatchError
from streams.cases.changes import Subject
from streams.console.server import serving
from streams.settings import TeamSettings
from tests.streams.console.studio import Studio, ask
from tests.streams.history.records import alert
from tests.streams.rig import Rig, eventually

SECRET, API_TOKEN = "only-for-this-test", "t" * 32
BEARER = {"Authorization": f"Bearer {API_TOKEN}"}


@pytest.fixture(scope="module")
def studio(kafka, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, rig = f"http://127.0.0.1:{port}", Rig(kafka, folder)
    start = [sys.executable, "-P", Path(__file__).with_name("provider.py"), f"{url}/signed-in"]
    with subprocess.Popen(start, cwd=folder, stdout=subprocess.PIPE, text=True) as provider:
        try:
            settings = TeamSettings(
                broker=kafka,
                prefix=rig.settings.prefix,
                database=f"sqlite:///{folder}/history.sqlite",
                console_url=url,
                oidc_issuer=next(line for line in provider.stdout if line.startswith("http")),
                oidc_client_id="console",
                oidc_client_secret=SECRET,
                oidc_scopes="openid profile email groups",
                api_token=API_TOKEN,
            )
            with serving(settings, port) as address:
                studio = Studio(rig, address)
                studio.put(alert(player="p"))
                eventually(lambda: '"p"' in studio.get("api/cases", **BEARER)[1])
                yield studio
        finally:
            provider.kill()


def sign_in(page, address, name):
    page.goto(address)
    page.locator("[name=login]").fill(name)
    page.keyboard.press("Enter")
    page.locator("[name=password]").fill(SECRET)
    page.keyboard.press("Enter")
    page.wait_for_url(lambda url: "/auth/password" not in url)
    for consent in page.locator("[name=answer][value=accept]").all():
        consent.click()
    page.wait_for_url("http://127.0.0.1:*/**")


def post(page, path, **form):
    script = "([path, form]) => fetch(path, {method: 'POST', body: new URLSearchParams(form)})"
    return page.evaluate(f"{script}.then((response) => response.status)", [path, form])


def test_a_reviewer_decides_under_their_own_name_and_cannot_change_patterns(studio, page):
    sign_in(page, studio.page_of("p"), "reviewer")
    page.get_by_label("Reason").fill("a macro")
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("status")).to_have_text("Confirmed: p.")
    assert studio.changes("p")[-1].author == "reviewer@studio.test"
    page.get_by_role("link", name="Patterns").click()
    expect(page.locator(".patterns")).to_contain_text("auto-clicker")
    expect(page.locator(".patterns button")).to_have_count(0)
    assert [post(page, path) for path in ("/patterns", "/publish", "/alerts/a/wrong")] == [403] * 3
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_text("Signed out")).to_be_visible()
    assert page.request.get(f"{studio.address}api/cases").status == 401


def test_a_publisher_changes_patterns_under_their_own_name_and_cannot_decide(studio, page):
    sign_in(page, f"{studio.address}patterns", "publisher")
    row = page.locator(".patterns tr", has_text="auto-clicker")
    row.get_by_role("button", name="Remove").click()
    row.get_by_label("Reason").fill("too eager")
    row.get_by_role("button", name="Remove auto-clicker").click()
    expect(page.locator("#log_list")).to_contain_text("publisher@studio.test")
    note = {"action": "note", "case": f"{Subject('player', 'p').id}-1", "reason": "a note"}
    assert [post(page, path, **note) for path in ("/cases", "/exempt?name=p")] == [403] * 2


def test_someone_with_no_role_sees_nothing(studio, page):
    sign_in(page, studio.address, "outsider")
    expect(page.get_by_text("outsider@studio.test has no role here")).to_be_visible()
    assert page.request.get(f"{studio.address}api/cases").status == 401


def test_without_signing_in_only_the_apis_token_opens_anything(studio):
    for path in ("", "alerts", "case?name=p", "no-such-page"):
        assert studio.get(path)[0] == studio.get(path, **BEARER)[0] == 302
    assert studio.get("api/cases")[0] == 401
    assert studio.get("api/cases", Authorization="Bearer wrong")[0] == 401
    assert studio.get("signed-in?code=made-up&state=made-up")[0] == 403
    assert ask(studio.address, "/", Host="rebound.example")[0] == 400
    assert studio.get("cases", form={"action": "claim"}, Origin=studio.address[:-1])[0] == 401


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"oidc_issuer": "https://id.invalid"}, "needs oidc_client_id and console_url"),
        ({"console_url": "http://console.invalid"}, "must be an https address"),
        ({"api_token": "short"}, "api_token"),
    ],
)
def test_unsafe_settings_are_refused(settings, message):
    with pytest.raises(TapwatchError, match=message):
        TeamSettings(**settings)
