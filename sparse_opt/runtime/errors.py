"""What can go wrong around a call."""

from __future__ import annotations

import importlib.util

from sparse_opt.ir import UNKNOWN, Diagnostic, SparseOptError, error


class OperandError(SparseOptError, ValueError, TypeError):
    """An argument of the wrong kind, element type or shape, or with malformed contents."""


def operand_error(message: str) -> OperandError:
    return OperandError(Diagnostic("error", UNKNOWN, message))


class UnfitError(Exception):
    """Continues a sentence about a value that the catcher knows the name of."""

    def about(self, subject: str) -> OperandError:
        return operand_error(f"{subject} {self}")


def require_packages(*packages: str, extra: str = "run") -> None:
    missing = [package for package in packages if not _is_installed(package)]
    if missing:
        raise error(
            f"running kernels{' on a GPU' * (extra == 'gpu')} needs {', '.join(missing)};"
            f" install the '{extra}' extra: pip install 'sparse-opt[{extra}]'"
        )


def _is_installed(package: str) -> bool:
    parent = package.rpartition(".")[0]
    return (not parent or _is_installed(parent)) and importlib.util.find_spec(package) is not None
