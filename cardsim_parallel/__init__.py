"""A parallel Monte Carlo runner whose results depend on the seed alone, and card games on it.

Start with `parfor` for a loop of your own, `study` for estimates over a grid of conditions, or
`run` for a baccarat or blackjack config. The names in `__all__` are the whole public interface.
"""

import lazy_loader

# __init__.pyi lists the names. They load on first use, which keeps `cardsim-par --help` and the
# start of a worker quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
