"""--explain: what the passes decided for each kernel, and why."""

from sparse_opt.insight.explain.explainer import Explainer
from sparse_opt.insight.explain.text import as_text

__all__ = ["Explainer", "as_text"]
