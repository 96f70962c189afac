"""--verify-semantics: interprets each function before the pipeline and after every pass."""
