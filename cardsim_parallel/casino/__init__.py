"""Everything that knows about cards: the games, trips to them, and what they share."""
