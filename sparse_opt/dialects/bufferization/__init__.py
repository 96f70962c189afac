"""The bufferization dialect: from tensors to memrefs and back."""

from sparse_opt.dialects.bufferization.ops import *

# isort: split
from sparse_opt.dialects.bufferization.builders import *
