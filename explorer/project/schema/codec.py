"""The interface between a stored type and the serializer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

type StoredFields = dict[str, Any]
"""Maps the stored keys of one object to in-memory values, which the serializer converts."""


@dataclass(frozen=True)
class Codec[T]:
    """Converts between the instances of one class and their stored fields.

    Attributes:
        type_name: The value of the stored object's `type` key. It is part of the file format.
        python_type: The in-memory class.
        encode: Returns the stored fields of an instance.
        decode: Builds an instance. It must `pop` each key that it reads, with a default if the
            key is optional. The serializer rejects an object that has keys left over.
    """

    type_name: str
    python_type: type[T]
    encode: Callable[[T], StoredFields]
    decode: Callable[[StoredFields], T]
