"""What it takes for a tool to be a quick and well-mannered process."""

import gc
import io
import os
import sys
from collections.abc import Callable

from sparse_opt.limits import allow_deep_nesting

# What a shell reports for a process that SIGINT or SIGPIPE ended.
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def tool_process(tool: Callable[[list[str]], int]) -> Callable[[], int]:
    """Makes an entry point of a function from arguments to exit status."""

    def main() -> int:
        # The IR is one big cycle that lives until exit: collecting only ever walks it in vain.
        gc.disable()
        allow_deep_nesting()
        if sys.stderr is None:  # It was closed, and `print` would fall back on standard output.
            sys.stderr = io.StringIO()
        try:
            status = tool(sys.argv[1:])
            if sys.stdout is not None:
                sys.stdout.flush()
            return status
        except KeyboardInterrupt:
            _discard_pending_output()
            return _INTERRUPTED
        except BrokenPipeError:
            _discard_pending_output()
            return _PIPE_CLOSED
        finally:
            gc.freeze()  # Python collects once more at exit, even with the collector off.

    return main


def _discard_pending_output() -> None:
    """Or else Python would try to flush it at exit, and complain."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
