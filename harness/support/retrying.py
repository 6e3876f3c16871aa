"""Repeats a transfer that has failed for a reason that may pass, and words HTTP statuses."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from harness.support.progress import note

Result = TypeVar("Result")

ATTEMPTS = 5
FIRST_WAIT_S = 0.5
LONGEST_WAIT_S = 120
"""A transfer is given up if its server asks for a longer pause than this."""
STALL_S = 30
"""A connection that is silent for this long counts as broken."""
TEMPORARY_STATUSES = frozenset({408, 429, 500, 502, 503, 504})


class TransferError(Exception):
    """A failed transfer. Its text is the reason, such as "HTTP 404 Not Found"."""

    def __init__(self, reason: str, *, is_temporary: bool = False, wait_s: float = 0) -> None:
        super().__init__(reason)
        self.is_temporary = is_temporary
        self.wait_s = wait_s


def status_error(status: int, wait_s: float = 0) -> TransferError:
    """Return the error for an HTTP status. `wait_s` is the pause that the server has asked for."""
    phrases = {known.value: known.phrase for known in HTTPStatus}
    reason = f"HTTP {status} {phrases.get(status, '')}".rstrip()
    if wait_s > LONGEST_WAIT_S:
        return TransferError(f"{reason}, and the server asks to wait {wait_s:,.0f} s")
    return TransferError(reason, is_temporary=status in TEMPORARY_STATUSES, wait_s=wait_s)


def with_retries(transfer: Callable[[], Result]) -> Result:
    """Call `transfer` until it succeeds, with longer and longer pauses, or raise its last error."""
    retrying = Retrying(
        retry=retry_if_exception(_is_temporary),
        stop=stop_after_attempt(ATTEMPTS),
        wait=_pause_s,
        before_sleep=_announce,
        reraise=True,
    )
    return retrying(transfer)


def _is_temporary(error: BaseException) -> bool:
    return isinstance(error, TransferError) and error.is_temporary


def _error_of(state: RetryCallState) -> TransferError:
    error = state.outcome.exception() if state.outcome else None
    assert isinstance(error, TransferError)
    return error


def _pause_s(state: RetryCallState) -> float:
    return max(FIRST_WAIT_S * 2.0 ** (state.attempt_number - 1), _error_of(state).wait_s)


def _announce(state: RetryCallState) -> None:
    note(f"  That failed ({_error_of(state)}). Trying again in {state.upcoming_sleep:g} s.")
