"""The service that fills the database from the topics, and publishes what follows from it."""
