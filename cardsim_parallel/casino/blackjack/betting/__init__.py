"""What a blackjack player bets, and what those bets win and risk."""
