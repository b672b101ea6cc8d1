"""OAUTHBEARER on the local broker, which takes unsigned tokens, and Amazon's signer alone."""

import base64
import json
import os
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from confluent_kafka.admin import AclBinding

from detector.errors import TapwatchError
from streams.kafka.clients import aiokafka_options
from streams.kafka.lookup import require_pattern_topic
from streams.kafka.oauth import Tokens
from streams.settings import Connection, Settings
from tests.streams.rig import Rig, eventually

SECONDS = 6
"""The life of a token. The broker closes a connection that outlives its token."""
LOGIN = "Basic " + base64.b64encode(b"tapwatch:s%3Acret").decode()


class TokenServer(BaseHTTPRequestHandler):
    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        asked = {"grant_type": ["client_credentials"], "scope": ["kafka"]}
        if self.server.away or (self.headers["Authorization"], form) != (LOGIN, asked):
            self.server.refused += 1
            return self.send_error(503 if self.server.away else 401)
        parts = ({"alg": "none"}, {"sub": "by-token", "exp": time.time() + SECONDS})
        encoded = (base64.urlsafe_b64encode(json.dumps(each).encode()) for each in parts)
        token = "".join(each.decode().rstrip("=") + "." for each in encoded)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token, "expires_in": SECONDS}).encode())
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenServer) as server:
        server.away, server.refused = False, 0
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def login(local_kafka, server):
    return {
        "broker": f"127.0.0.1:{local_kafka.spare_port}",
        "security_protocol": "sasl_ssl",
        "ssl_ca_location": local_kafka.certificate,
        "sasl_mechanism": "oauthbearer",
        "sasl_oauthbearer_token_endpoint_url": f"http://127.0.0.1:{server.server_port}/token",
        "sasl_oauthbearer_client_id": "tapwatch",
        "sasl_oauthbearer_client_secret": "s:cret",
        "sasl_oauthbearer_scope": "kafka",
        "sasl_oauthbearer_extensions": "logicalCluster=one, identityPoolId=two",
    }


def test_a_worker_outlives_its_tokens_and_an_outage_of_their_server(
    local_kafka, login, server, tmp_path
):
    rig = Rig(local_kafka.address, tmp_path)
    acls = [
        AclBinding(kind, rig.settings.prefix, "prefixed", "User:by-token", "*", "all", "allow")
        for kind in ("topic", "group", "transactional_id")
    ]
    for change in rig.admin.create_acls(acls).values():
        change.result()
    with rig.worker(**dict(Settings(**dict(rig.settings) | login))) as worker:
        rig.touch("before", 110)
        rig.settle(worker)
        server.away = True
        time.sleep(SECONDS + 1)
        eventually(lambda: server.refused)
        server.away = False
        rig.touch("after", 110)
        rig.settle(worker)
    assert rig.scores() == [("after", 110), ("before", 110)]


def test_a_wrong_secret_is_named_and_not_shown(login):
    with pytest.raises(TapwatchError, match=r"cannot get a token .* 401") as caught:
        require_pattern_topic(Connection(**login | {"sasl_oauthbearer_client_secret": "mistyped"}))
    assert "mistyped" not in str(caught.value)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"sasl_mechanism": "OAUTHBEARER"}, "needs sasl.oauthbearer.token.endpoint.url and"),
        ({"sasl_mechanism": "AWS_MSK_IAM"}, "needs aws.region"),
        ({"sasl_oauthbearer_token_endpoint_url": "http://login.example/"}, "must be an https URL"),
    ],
)
def test_settings_that_cannot_work_or_would_leak_the_secret_are_refused(given, cause):
    with pytest.raises(TapwatchError, match=cause):
        Connection(security_protocol="sasl_ssl", **given)


@pytest.fixture
def msk(monkeypatch, tmp_path):
    """Settings for MSK, where Amazon's library can find no real credentials, and asks no server."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return Connection(
        security_protocol="sasl_ssl", sasl_mechanism="aws_msk_iam", aws_region="eu-west-1"
    )


def test_msk_gets_a_signed_request_to_connect_as_its_bearer_token(msk, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    token = Tokens(msk).current()
    url = urlsplit(base64.urlsafe_b64decode(token.value + "==").decode())
    query = parse_qs(url.query)
    assert "eu-west-1" in url.hostname
    assert query["Action"] == ["kafka-cluster:Connect"]
    assert query["X-Amz-Credential"][0].startswith("MADEUP/")
    assert 0 < token.expires - time.time() <= 900
    assert aiokafka_options(msk)["sasl_mechanism"] == "OAUTHBEARER"


def test_missing_aws_credentials_are_one_line(msk):
    with pytest.raises(TapwatchError, match="AWS credentials: none were found"):
        Tokens(msk).current()
