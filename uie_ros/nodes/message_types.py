"""Message classes by name, and messages from plain fields."""

import re
from importlib import import_module
from typing import Any

NESTED = re.compile(r"\w+/\w+")


def message_class(type_name: str) -> Any:
    """From `package/Name` or `package/msg/Name`. ImportError if the package is not installed."""
    package, *_, name = type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def message_of(kind: Any, fields: dict[str, Any]) -> Any:
    """A dict stands for a nested message."""

    def value_of(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [value_of(name, one) for one in value]
        nested = isinstance(value, dict) and NESTED.search(kind.get_fields_and_field_types()[name])
        return message_of(message_class(nested[0]), value) if nested else value

    return kind(**{name: value_of(name, value) for name, value in fields.items()})
