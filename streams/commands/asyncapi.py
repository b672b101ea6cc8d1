"""JSON Schemas and an AsyncAPI document, generated from the message types."""

from importlib.metadata import version
from typing import Any

import msgspec

from streams.cases.changes import CaseChange
from streams.messages import MAX_KEY_BYTES, MAX_MESSAGE_BYTES, Alert, PositionMessage, TouchMessage
from streams.rejects import Reject

Json = dict[str, Any]

_TYPES: dict[str, type] = {
    "touches": TouchMessage,
    "positions": PositionMessage,
    "alerts": Alert,
    "cases": CaseChange,
}
_COORDINATES: dict[type, list[str]] = {
    TouchMessage: ["t", "x", "y"],
    PositionMessage: ["t", "x", "y", "z"],
}
_SESSION = {
    "type": "string",
    "minLength": 1,
    "maxLength": MAX_KEY_BYTES,
    "description": f"The session's id: at most {MAX_KEY_BYTES} bytes of UTF-8.",
}
_SUBJECT = {"type": "string", "description": "The player; or else the session, or the segment."}
_INPUT = f"A session's messages go to one partition. Each is at most {MAX_MESSAGE_BYTES} bytes."
_OUTPUT = "Read it with isolation.level=read_committed."
_CHANNELS = {  # The topic's name after the prefix, its message, and what a worker does with it.
    "touches": ("touches", "receive", f"Touch points. {_INPUT}"),
    "positions": ("positions", "receive", f"Avatar positions. {_INPUT}"),
    "alerts": ("alerts", "send", f"Alerts, retractions and reinstatements. {_OUTPUT}"),
    "shadow": ("alerts", "send", f"Alerts that accuse nobody, and say why in shadow. {_OUTPUT}"),
    "rejects": ("rejects", "send", f"Input that was refused, with the reason. {_OUTPUT}"),
    "cases": ("cases", "send", f"Each change of a case, with reviewers' decisions. {_OUTPUT}"),
}


def documents() -> dict[str, Json]:
    """Every document, by its file name."""
    schemas = {f"{name}.schema.json": json_schema(kind) for name, kind in _TYPES.items()}
    return schemas | {"asyncapi.json": asyncapi()}


def json_schema(kind: type) -> Json:
    definitions = _definitions([kind], "#/$defs/{name}")
    root = definitions.pop(kind.__name__)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}


def asyncapi() -> Json:
    """The topics that a studio writes and reads, from a worker's side."""
    messages: Json = {
        name: {
            "payload": {"$ref": f"#/components/schemas/{kind.__name__}"},
            "bindings": {"kafka": {"key": _SUBJECT if kind is CaseChange else _SESSION}},
        }
        for name, kind in _TYPES.items()
    }
    headers = [name for name in Reject.__struct_fields__ if name not in ("key", "value")]
    messages["rejects"] = {
        "contentType": "application/octet-stream",
        "headers": {"type": "object", "properties": {name: {"type": "string"} for name in headers}},
        "payload": {"description": "The start of the original value, under the original key."},
    }
    prefix = {"prefix": {"default": "tapwatch", "description": "The deployment's --prefix."}}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Tapwatch", "version": version("tapwatch")},
        "defaultContentType": "application/json",
        "channels": {
            topic: {
                "address": f"{{prefix}}.{topic}",
                "description": description,
                "parameters": prefix,
                "messages": {message: {"$ref": f"#/components/messages/{message}"}},
            }
            for topic, (message, _, description) in _CHANNELS.items()
        },
        "operations": {
            f"{action}-{topic}": {"action": action, "channel": {"$ref": f"#/channels/{topic}"}}
            for topic, (_, action, _) in _CHANNELS.items()
        },
        "components": {
            "messages": messages,
            "schemas": _definitions(list(_TYPES.values()), "#/components/schemas/{name}"),
        },
    }


def _definitions(kinds: list[type], reference: str) -> Json:
    """msgspec's schemas, with the one rule that the decoder adds: what makes a whole message."""
    _, definitions = msgspec.json.schema_components(kinds, ref_template=reference)
    for kind in kinds:
        if kind in _COORDINATES:
            no_place: Json = {"x": {"not": {}}, "y": {"not": {}}}
            definitions[kind.__name__]["anyOf"] = [
                {"required": _COORDINATES[kind]},
                {"required": ["points"], "properties": {"points": {"type": "array"}}},
                {"required": ["end"], "properties": {"end": {"const": True}, **no_place}},
            ]
    return definitions
