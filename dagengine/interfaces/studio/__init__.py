"""The web workbench. `pages` has a module for each page, and `parts` what they share. The rest knows no web page."""

from dagengine.interfaces.studio.app import listen, serve
from dagengine.interfaces.studio.gate import Gate
from dagengine.interfaces.studio.saved_settings import SavedSettings
from dagengine.interfaces.studio.state import Studio

__all__ = ["Gate", "SavedSettings", "Studio", "listen", "serve"]
