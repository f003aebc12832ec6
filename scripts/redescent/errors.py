"""The errors that users are meant to see."""

import difflib
import errno
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(Exception):
    """A config or a file is wrong. The message names the cause and the remedy."""


class SettingError(InputError):
    """One setting of a study is wrong. The caller knows which study, and adds that."""

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(f"{setting}: {problem}")


class UnreadableError(InputError):
    """A file could not be read. If it is on a server, another try may succeed."""


def explain(error: Exception) -> str | None:
    """The message for the user, or None if the error is a bug and needs its traceback."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk or its quota is full. Make room; what is finished is kept."
    return str(error) if isinstance(error, InputError) else None


@contextmanager
def stopping_plainly() -> Iterator[None]:
    """Ends the program with one plain message, if the error is one for the user."""
    try:
        yield
    except (InputError, OSError) as error:
        if message := explain(error):
            raise SystemExit(f"Error: {message}") from None
        raise


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the names nearest to `name`, or else the first known ones."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if nearest := difflib.get_close_matches(name.lower(), by_lower_case):
        return f"Did you mean {' or '.join(repr(by_lower_case[n]) for n in nearest)}?"
    if not by_lower_case:
        return "There are none."
    names = [repr(candidate) for candidate in by_lower_case.values()]
    return f"Choose from {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"
