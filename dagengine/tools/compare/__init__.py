"""Times a script's queries under several settings, checks that the answers agree, and says why one side wins."""

from dagengine.tools.compare.measure import compare
from dagengine.tools.compare.results import Comparison, Side
from dagengine.tools.variants import variants

__all__ = ["Comparison", "Side", "compare", "variants"]
