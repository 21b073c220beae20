"""The one error that users are meant to read."""

from json import JSONDecodeError

from pydantic import ValidationError


class WorldsimError(ValueError):
    """Something the user can put right. Its message is one line that names the cause."""


def one_line(error: BaseException) -> str:
    """The cause of any error, short enough for a terminal line or a status bar."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        text = f"{field}: {first['msg']}" if field else first["msg"]
    elif isinstance(error, JSONDecodeError):
        text = f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})"
    elif isinstance(error, OSError) and error.strerror:
        text = f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    else:
        text = str(error) or type(error).__name__
    return " ".join(text.splitlines())
