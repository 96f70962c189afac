"""Reading and writing MLIR's text. These are the names that a dialect's own syntax needs."""

from sparse_opt.syntax.directives import Directive
from sparse_opt.syntax.form import Dictionary, Form, reads
from sparse_opt.syntax.printer import Printer
from sparse_opt.syntax.reader import Reader
from sparse_opt.syntax.tokens import Token, Tree

__all__ = ["Dictionary", "Directive", "Form", "Printer", "Reader", "Token", "Tree", "reads"]
