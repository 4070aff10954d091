"""Reading and analysing people's own records of baccarat."""
