"""Playing rounds of blackjack: the dealer, its kernels and their tables."""
