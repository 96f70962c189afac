"""The one op of the complex dialect that is not in the scalar table."""

from sparse_opt.interpreter.machine import runs
from sparse_opt.interpreter.ops.arith import constant

runs("complex.constant")(constant)
