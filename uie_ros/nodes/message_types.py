"""Message classes by name, and messages from fields by name, since releases and forks differ."""

import re
from importlib import import_module
from typing import Any

import numpy as np

from uie_ros.errors import InputError
from uie_ros.messages.images import octets

NESTED = re.compile(r"\w+/\w+")


def message_class(type_name: str) -> Any:
    """From `package/Name` or `package/msg/Name`. ImportError if the package is not installed."""
    package, *_, name = type_name.split("/")
    return getattr(import_module(f"{package}.msg"), name)


def is_installed(type_name: str) -> bool:
    try:
        return bool(message_class(type_name))
    except (ImportError, AttributeError):
        return False


def message_of(kind: Any, content: Any) -> Any:
    """`content` is a dict of fields, or an object that has them."""
    if isinstance(content, kind):
        return content
    given = content if isinstance(content, dict) else vars(content)
    types = kind.get_fields_and_field_types()
    try:
        return kind(**{name: _value(types[name], given[name]) for name in types if name in given})
    except (AssertionError, TypeError) as error:
        raise InputError(f"the installed {kind.__name__} differs from the bag's: {error}") from None


def _value(field_type: str, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return octets(value) if field_type == "sequence<uint8>" else value.tolist()
    if isinstance(value, list):
        return [_value(field_type, one) for one in value]
    nested = NESTED.search(field_type)
    return message_of(message_class(nested[0]), value) if nested else value
