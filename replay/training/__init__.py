"""From recorded sessions to a model file."""
