"""The web workbench. `pages` has a module for each page, and `parts` what they share. The rest knows no web page."""
