"""Installs the npm package and runs the tests, or those whose names hold one of the arguments."""

import sys
import unittest
from pathlib import Path

import support

support.install()
filters = [word for name in sys.argv[1:] for word in ("-k", name)]
unittest.main(None, argv=["tests", "discover", "--verbose", "--durations", "5", "-s", str(Path(__file__).parent), *filters])
