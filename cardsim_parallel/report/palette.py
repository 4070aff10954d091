"""Okabe and Ito's colours, which stay apart under the common kinds of colour-blindness."""

NAMED = {"red": "#D55E00", "blue": "#0072B2", "green": "#009E73", "black": "#000000"}
CYCLE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#000000", "#56B4E9", "#D55E00")
# Shapes and dashes change with the colour, so that it never has to tell series apart alone.
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", "-.", ":")
GRID = "#DDDDDD"
