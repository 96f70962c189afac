"""The folders of vector ops, which look at each other's ops."""

from sparse_opt.dialects.vector.folders import elements as elements
from sparse_opt.dialects.vector.folders import extraction as extraction
from sparse_opt.dialects.vector.folders import rearranging as rearranging
from sparse_opt.dialects.vector.folders import transfers as transfers
