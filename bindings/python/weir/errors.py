"""Statuses as exceptions."""

from __future__ import annotations

from .native import OK, library


class Error(Exception):
    """A call to Weir failed. The text says what, why, and what to do."""


class Timeout(Error, TimeoutError):
    """The wait ran out; the call may be repeated."""


class PeerLost(Error):
    """The other side died, or fell silent."""


class Corrupt(Error):
    """Bytes from a file or a peer are damaged."""


class NotFound(Error, KeyError):
    """There is no such file, variable, step, region or key."""

    def __str__(self) -> str:
        return Exception.__str__(self)  # a KeyError would quote it


class Full(Error):
    """A budget, disk or quota is too small."""


class Invalid(Error, ValueError):
    """An argument or a setting is wrong, or a call is out of order."""


class Busy(Error):
    """Another writer has it."""


BY_STATUS = {2: Timeout, 3: PeerLost, 4: Corrupt, 5: NotFound, 6: Full, 7: Invalid, 11: Busy}


def check(status: int) -> None:
    if status != OK:
        raise BY_STATUS.get(status, Error)(library.weir_last_error().decode(errors="replace"))
