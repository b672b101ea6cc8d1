"""Play that was recorded and played back. Each stroke is a person's, so only recurrence tells."""
