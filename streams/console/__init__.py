"""The team's console: pages and a JSON API over the database."""
