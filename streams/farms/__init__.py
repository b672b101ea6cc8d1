"""Recordings that sessions share: their index, their alerts, and the accounts that they link."""
