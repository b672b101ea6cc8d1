"""The evaluation of the touch detector."""
