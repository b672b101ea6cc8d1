"""The avatar study, and a simulated arena."""
