"""The builtin dialect."""

from sparse_opt.dialects.builtin.ops import *
