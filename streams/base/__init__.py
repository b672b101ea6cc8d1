"""Small helpers that every part of the service may import."""
