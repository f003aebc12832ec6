"""Requests to the portal: rate-limited across all jobs, and repeated after a transient failure."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import requests
import tenacity
import urllib3

from redescent import store
from redescent.data.portal.access import Access
from redescent.errors import InputError, UnreadableError
from redescent.store import atomic
from redescent.store.locks import Lock

# To connect, and between two bytes.
TIMEOUT_SECONDS = (10, 120)
MAX_WAIT_SECONDS = 3600

Result = TypeVar("Result")


def _next_turn(earliest_after: float, wait: bool) -> None:
    """All jobs share a file with the time before which none may ask the portal."""
    path = store.DOWNLOADS / "next-request"
    with Lock(path.with_suffix(".lock")):
        due = float(path.read_text() or 0) - time.time() if path.exists() else 0
        due = min(due, MAX_WAIT_SECONDS)
        if wait and due > 0:
            if due > max(earliest_after, 1):
                print(f"Waiting {due:.0f} s, as the portal has had too many requests")
            time.sleep(due)
            due = 0
        atomic.write(path, repr(time.time() + max(due, earliest_after)))


class _Paced(requests.adapters.HTTPAdapter):
    """Waits for its turn before every request, which includes each redirect."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds = seconds

    def send(self, *arguments: Any, **options: Any) -> requests.Response:
        _next_turn(self.seconds, wait=True)
        return super().send(*arguments, **options)


def _retry_after(response: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except urllib3.exceptions.InvalidHeader:
        return 0


@contextmanager
def get(url: str, access: Access, headers: Mapping[str, str]) -> Iterator[requests.Response]:
    """A response whose body is still to be read. A transient failure is an `UnreadableError`."""
    try:
        with requests.Session() as session:
            for scheme in ("http://", "https://"):
                session.mount(scheme, _Paced(access.seconds_per_request))
            with session.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as answer:
                status = f"{url} answers {answer.status_code} {answer.reason}"
                if answer.status_code in (408, 429) or answer.status_code >= 500:
                    _next_turn(min(_retry_after(answer), MAX_WAIT_SECONDS), wait=False)
                    raise UnreadableError(f"{status}.")
                if not answer.ok:
                    raise InputError(f"{status}. Check the settings `portal` and `record`.")
                yield answer
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        cause = " ".join(str(error).split())[-200:]
        raise UnreadableError(f"The connection to {url} failed ({cause}).") from error


def retry(action: Callable[[], Result], tries: int, access: Access) -> Result:
    """Try again after each `UnreadableError`, and wait twice as long each time."""

    def report(state: tenacity.RetryCallState) -> None:
        assert state.outcome
        print(f"{state.outcome.exception()} Trying again in {state.upcoming_sleep:.0f} s.")

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(UnreadableError),
        wait=tenacity.wait_exponential(multiplier=access.seconds_per_request, max=600),
        stop=tenacity.stop_after_attempt(tries),
        before_sleep=report,
        reraise=True,
    )(action)
