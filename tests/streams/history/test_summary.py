"""The record of the session topic."""

from base64 import b64decode

from streams.history.summary import decode_summary
from tests.streams.history.records import summary

FORMAT_1 = (
    "3gAbpGxhbmWndG91Y2hlc6NrZXnEAXOpcGFydGl0aW9uAKVmaXJzdACmb3BlbmVkAKRsYXN0CqdzdGFydGVkzwAAAaMY"
    "W2WgpHRpbWXPAAABoxhcUACmcGxheWVyqHBsYXllci1zp3NlZ21lbnTApmRldmljZaVwaG9uZaVlbmRlZMOmcG9pbnRz"
    "zMimZXZlbnRzMqh1bmp1ZGdlZMClbW9kZWylYWRkZXKxcmVmZXJlbmNlX3ZlcnNpb24Ap3BhdHRlcm6laGVhdnmvcGF0"
    "dGVybl92ZXJzaW9uAKVzY29yZcs/8AAAAAAAAKl0aHJlc2hvbGTLQCAAAAAAAACoc3VycHJpc2XLv+AAAAAAAACnYWxl"
    "cnRlZJGlaGVhdnmmZm9ybWF0AallbWJlZGRpbmfECWVtYmVkZGluZ6dleGNlcnB0xAZwb2ludHOnc3Ryb2tlc8QDbG9n"
)


def test_a_record_of_format_1_opens_whole():
    facts = {"time": 1_800_000_000_000, "surprise": -0.5, "device": "phone", "alerted": ("heavy",)}
    expected = summary("s", **facts, embedding=b"embedding", excerpt=b"points", strokes=b"log")
    assert decode_summary(b64decode(FORMAT_1)) == expected
