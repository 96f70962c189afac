"""The index dialect: arithmetic on `index`, whatever its width."""

from sparse_opt.dialects.index import folders as folders
from sparse_opt.dialects.index.ops import *
