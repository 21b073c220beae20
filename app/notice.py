"""A message for the operator."""

from typing import Literal, NamedTuple, TypeAlias

Level: TypeAlias = Literal["news", "success", "warning", "error"]


class Notice(NamedTuple):
    text: str
    level: Level = "news"
