"""--report: the explanations with their figures, and the IR after each pass, as one HTML page."""

from sparse_opt.insight.report.history import Allowance, History
from sparse_opt.insight.report.layout import Part, page

__all__ = ["Allowance", "History", "Part", "page"]
