"""Users of the local broker, with the rights that deploy/kubernetes/users.yaml gives each role."""

import re
import secrets
from pathlib import Path

import yaml
from confluent_kafka.admin import (
    AclBinding,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from streams.kafka.clients import new_admin
from streams.settings import Connection
from tests.streams.rig import eventually

_USERS = Path(__file__).parents[2] / "deploy/kubernetes/users.yaml"
_ACLS = {
    each["metadata"]["name"].removeprefix("tapwatch-"): each["spec"]["authorization"]["acls"]
    for each in yaml.safe_load_all(_USERS.read_text())
}


def log_in(kafka, prefix, role, without=None):
    """Make a user of a role, and return the settings with which it connects.

    It gets no right on the resource named `without`.
    """
    admin = new_admin(Connection(broker=kafka.address), lambda _: None)
    user, password = f"{role}-{secrets.token_hex(4)}", secrets.token_hex(12)
    acls = [
        AclBinding(
            _snake(resource["type"]),
            prefix + resource["name"].removeprefix("tapwatch"),
            "prefixed" if resource.get("patternType") == "prefix" else "literal",
            f"User:{user}",
            "*",
            _snake(operation),
            "allow",
        )
        for acl in _ACLS[role]
        for resource in [acl["resource"]]
        if resource["name"] != without
        for operation in acl["operations"]
    ]
    for change in admin.create_acls(acls).values():
        change.result()
    scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
    upsertion = UserScramCredentialUpsertion(user, scram, password.encode())
    admin.alter_user_scram_credentials([upsertion])[user].result()
    eventually(lambda: user in admin.describe_user_scram_credentials().result())
    return {
        "broker": f"127.0.0.1:{kafka.spare_port}",
        "prefix": prefix,
        "security_protocol": "SASL_SSL",
        "sasl_username": user,
        "sasl_password": password,
        "ssl_ca_location": str(kafka.certificate),
    }


def _snake(name):
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
