"""Makes `python -m dagengine` the same as `dagengine`."""

from dagengine.interfaces.cli.main import main

main()
