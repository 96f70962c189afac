"""The index dialect: arithmetic on `index`, whatever its width."""

from sparse_opt.dialects.index.ops import *
