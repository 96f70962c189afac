"""The math dialect: elementary functions and bit counts."""

from sparse_opt.dialects.math.ops import *

# isort: split
from sparse_opt.dialects.math.builders import *
