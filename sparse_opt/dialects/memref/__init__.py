"""The memref dialect: views of memory."""

from sparse_opt.dialects.memref.access import *
from sparse_opt.dialects.memref.allocation import *
from sparse_opt.dialects.memref.casts import *
from sparse_opt.dialects.memref.layouts import *
from sparse_opt.dialects.memref.views import *

# isort: split
from sparse_opt.dialects.memref.builders import *
