"""--verify-semantics: interprets each function before the pipeline and after every pass."""

from sparse_opt.insight.semantics.checker import SemanticsChecker

__all__ = ["SemanticsChecker"]
