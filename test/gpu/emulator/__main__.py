"""Runs a command with an emulated GPU: `python test/gpu/emulator COMMAND...`."""

import os
import sys

from libraries import build, environment

if len(sys.argv) < 2:
    sys.exit(__doc__)
os.execvpe(sys.argv[1], sys.argv[1:], os.environ | environment(build()))
