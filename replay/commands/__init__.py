"""The commands that replay, train and evaluate."""
