"""The tensor dialect: values with a shape."""

from sparse_opt.dialects.tensor.access import *
from sparse_opt.dialects.tensor.casts import *
from sparse_opt.dialects.tensor.creation import *
from sparse_opt.dialects.tensor.reshapes import *
from sparse_opt.dialects.tensor.slices import *

# isort: split
from sparse_opt.dialects.tensor.builders import *
