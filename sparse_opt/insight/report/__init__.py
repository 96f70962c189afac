"""--report: the explanations with their figures, and the IR after each pass, as one HTML page."""
