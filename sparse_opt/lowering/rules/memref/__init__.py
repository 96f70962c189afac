"""Lowers memref."""

from sparse_opt.lowering.rules.memref import access, allocation, views

__all__ = ["access", "allocation", "views"]
