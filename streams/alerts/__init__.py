"""Who stands accused: where an alert goes, how it is retracted, and how that is undone."""
