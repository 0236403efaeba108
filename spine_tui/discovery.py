"""Finds the parts of a package that extend it, so that nothing has to list them."""

from importlib import import_module
from pkgutil import iter_modules
from typing import TypeVar

T = TypeVar("T")


def discover(package: str, base: type[T]) -> list[T]:
    """One instance of each subclass of `base` that the package's modules define."""
    for module in iter_modules(import_module(package).__path__):
        import_module(f"{package}.{module.name}")
    classes = base.__subclasses__()
    for found in classes:
        classes += found.__subclasses__()
    return [found() for found in classes]
