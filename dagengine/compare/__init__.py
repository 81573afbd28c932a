"""Times a script's queries under several settings, checks that the answers agree, and says why one side wins."""

from dagengine.compare.measure import compare, variants
from dagengine.compare.results import Comparison, Side

__all__ = ["Comparison", "Side", "compare", "variants"]
