"""Studies: a user's function, tried over a grid of conditions."""
