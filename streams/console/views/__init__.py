"""The console's routes: one module for each page of its menu, and the API."""
