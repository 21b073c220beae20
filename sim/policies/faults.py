"""The ways in which a policy can fail. Each ends an episode, and nothing more."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, TypeAlias

from worldsim.recorders.errors import WorldsimError, one_line
from worldsim.recorders.files import Record, storable

FaultKind: TypeAlias = Literal["stalled", "NaN", "wrong shape", "error", "unreachable", "not opened", "died"]
LONGEST_REASON = 500


class Fault(Record):
    kind: FaultKind
    reason: str


class PolicyError(WorldsimError):
    def __init__(self, kind: FaultKind, reason: str) -> None:
        self.fault = Fault(kind=kind, reason=storable(reason[:LONGEST_REASON]))
        super().__init__(self.fault.reason)


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    """Whatever it raises becomes a fault."""
    try:
        yield
    except PolicyError:
        raise
    except (Exception, SystemExit) as error:
        raise PolicyError("error", f"{doing} raised {type(error).__name__}: {one_line(error)}") from error
