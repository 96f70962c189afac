"""The arith dialect: constants, arithmetic, comparisons and casts."""

from sparse_opt.dialects.arith.attributes import *
from sparse_opt.dialects.arith.bases import *
from sparse_opt.dialects.arith.casts import *
from sparse_opt.dialects.arith.comparisons import *
from sparse_opt.dialects.arith.constants import *
from sparse_opt.dialects.arith.floats import *
from sparse_opt.dialects.arith.integers import *
from sparse_opt.dialects.arith.matching import *

# isort: split
from sparse_opt.dialects.arith.builders import *
