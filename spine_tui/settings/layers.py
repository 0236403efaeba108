"""Lays a project's config over the user's, as the marks on each field say.

With no mark, the project's value replaces the user's, and only once the project is trusted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

Section = TypeVar("Section", bound=BaseModel)


@dataclass(frozen=True)
class Harmless:
    """Needs no trust, when this holds of the user's value and the project's."""

    when: Callable[[Any, Any], bool] = lambda user, project: True


@dataclass(frozen=True)
class Joined:
    """Both values count."""

    join: Callable[[Any, Any], object]


HARMLESS = Harmless()
KEY_BY_KEY = object()  # a section whose own fields carry the marks


def overlay(user: Section, project: Section, *, trusted: bool) -> tuple[Section, tuple[str, ...]]:
    """With the names of the project's keys that wait for trust."""
    changes, withheld = {}, []
    for name, field in type(user).model_fields.items():
        ours, theirs = getattr(user, name), getattr(project, name)
        join = next((mark.join for mark in field.metadata if isinstance(mark, Joined)), None)
        harmless = (m.when(ours, theirs) for m in field.metadata if isinstance(m, Harmless))
        if name not in project.model_fields_set or theirs in (None, "") or (join and not theirs):
            continue
        if KEY_BY_KEY in field.metadata:
            changes[name], inner = overlay(ours, theirs, trusted=trusted)
            withheld += [name] * bool(inner)
        elif trusted or any(harmless):
            changes[name] = join(ours, theirs) if join else theirs
        else:
            withheld.append(name)
    return user.model_copy(update=changes), tuple(withheld)
