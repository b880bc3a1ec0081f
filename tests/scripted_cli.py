"""The command line, with BFE's models replaced by a finder of red things."""

import sys

from eraselora import Eraser, cli
from harness.scripted_app import light_analyst

if __name__ == "__main__":
    Eraser.analyst = light_analyst()
    sys.exit(cli.main())
