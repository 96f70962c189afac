"""The complex dialect: arithmetic on complex numbers."""

from sparse_opt.dialects.complex.attributes import *
from sparse_opt.dialects.complex.ops import *

# isort: split
from sparse_opt.dialects.complex.builders import *
