"""Makes `python -m dagengine` the same as `dagengine`."""

from dagengine.cli.main import main

main()
