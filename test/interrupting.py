"""Ctrl-C at each place where Python can raise it: as a function starts, and as one returns."""

import inspect
import itertools
import sys


def interrupted_at(call, place):
    """The exception, with its frames. None if the call has fewer places."""
    places = itertools.count()

    def profile(frame, event, _):
        # A generator has events as it is collected too, where it runs no bytecode.
        is_generator = frame.f_code.co_flags & inspect.CO_GENERATOR
        if event != "c_call" and not is_generator and next(places) == place:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        call()
    except KeyboardInterrupt as raised:
        return raised
    finally:
        sys.setprofile(None)
    assert next(places) <= place, "it was swallowed"
    return None
