"""The encoder, the metric that heads are fitted with, and their training."""
