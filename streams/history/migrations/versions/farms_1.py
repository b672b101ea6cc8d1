"""A database of release 5b2b440 stands at this revision. None is older, so it is never applied."""

revision, down_revision = "farms_1", None
