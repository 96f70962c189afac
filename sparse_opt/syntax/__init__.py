"""Reading and writing MLIR's text. These are the names that a dialect's forms need."""

from sparse_opt.syntax.form import Form, reads
from sparse_opt.syntax.forms import INDEXED_QUERY, RETURN_LIKE, AttributesFirst, Listed, Subscripted
from sparse_opt.syntax.printer import Printer
from sparse_opt.syntax.reader import Reader
from sparse_opt.syntax.tokens import Token, Tree

__all__ = [
    "INDEXED_QUERY",
    "RETURN_LIKE",
    "AttributesFirst",
    "Form",
    "Listed",
    "Printer",
    "Reader",
    "Subscripted",
    "Token",
    "Tree",
    "reads",
]
