"""What the passes that speed up a kernel's loops, once they work on buffers, have in common."""
