"""The order to forget a player, and its effect on each store."""
