"""The containers that can hold a column. A library is imported only once one of its objects has been passed."""

from .arrow_device import DeviceArray
from .base import Container, DType, Place, container_of, is_label, library_of, no_such_label

__all__ = ["Container", "DType", "DeviceArray", "Place", "container_of", "is_label", "library_of", "no_such_label"]
