"""`solve` and `sensitivity`. Each plays a series of studies, and works out its answer from them."""
