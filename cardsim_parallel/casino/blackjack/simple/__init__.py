"""The simple bankroll game, a well-known programming exercise."""
