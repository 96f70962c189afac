"""The llvm dialect: its types, and the few ops that sparse storage needs.

The other ops are in `llvm.ops`, which loads only when one of them is mentioned.
"""

from sparse_opt.dialects.llvm.attributes import *
from sparse_opt.dialects.llvm.types import *
from sparse_opt.dialects.llvm.values import *
