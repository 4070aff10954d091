"""Terminal text, CSV, plots and HTML. Whatever a user named stays text in all of them."""
