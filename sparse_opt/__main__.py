"""`python -m sparse_opt` is `sparse-opt`."""

import sys

from sparse_opt.cli.opt import main

sys.exit(main())
