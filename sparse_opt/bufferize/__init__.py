"""Turns tensors into memrefs, in two halves.

`insert_copies` finds each write that cannot happen in place, and gives it a tensor of its own.
Then every op may overwrite its destination, which `bufferize` makes it do. Those decisions do not
outlast other passes, to which a tensor is still a value, so whatever lowers a write decides anew.
"""
