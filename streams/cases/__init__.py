"""Cases: a player's evidence gathered and ranked, decided by a team, and sent to the ban system."""
