"""What the games share of bets: pay tables, their exact odds, and counts against them."""
