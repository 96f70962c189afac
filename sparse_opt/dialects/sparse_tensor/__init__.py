"""The sparse_tensor dialect. Its encodings live in `sparse_opt.formats`."""

from sparse_opt.dialects.sparse_tensor import forms as forms
from sparse_opt.dialects.sparse_tensor.loop_ops import *
from sparse_opt.dialects.sparse_tensor.semiring_ops import *
from sparse_opt.dialects.sparse_tensor.storage_ops import *
from sparse_opt.dialects.sparse_tensor.tensor_ops import *
from sparse_opt.dialects.sparse_tensor.terminator import *
from sparse_opt.dialects.sparse_tensor.types import *

# isort: split
from sparse_opt.dialects.sparse_tensor.builders import *
