"""Runs IR of any stage from linalg down to buffers, as the reference for what it means.

    outcome = interpret(module, "spmv", [scipy_matrix, x, np.zeros(n)])
    (y,) = outcome.results

It shares no code with the sparsifier or with the storage that the compiler generates.
"""

from sparse_opt.interpreter.calling import Outcome, interpret
from sparse_opt.interpreter.entries import Entries
from sparse_opt.interpreter.faults import LimitError, ProgramError, UnsupportedError

__all__ = ["Entries", "LimitError", "Outcome", "ProgramError", "UnsupportedError", "interpret"]
