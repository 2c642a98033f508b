"""Recorded messages as this machine's. Fields go by name, since releases and forks differ."""

from typing import Any

import numpy as np

from uie_ros.errors import InputError
from uie_ros.io.messages import octets
from uie_ros.nodes.message_types import NESTED, message_class


def is_installed(type_name: str) -> bool:
    try:
        return bool(message_class(type_name))
    except (ImportError, AttributeError):
        return False


def message_from(kind: Any, content: Any) -> Any:
    """`content` is a dict of fields, or an object that has them."""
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
    return message_from(message_class(nested[0]), value) if nested else value
