"""Recognizes objects of libraries that euclase does not import."""

import sys


def is_instance(value: object, module: str, name: str) -> bool:
    """``isinstance``, without importing a library that the caller has not imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_pandas(value: object) -> bool:
    """Whether this is a Series or a DataFrame."""
    return is_instance(value, "pandas", "DataFrame") or is_instance(value, "pandas", "Series")
