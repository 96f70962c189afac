"""LLVM's runtime libraries in Python, for native code and the interpreter alike.

`functions` has each function once. A `Caller` turns its own values into a function's arguments, and
brings its own storage of sparse tensors, so that the interpreter's stays apart from the runtime's.
"""
