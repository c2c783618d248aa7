"""The names from `decal` that this package exports too."""

from decal import Dataset, DecalError, convert_dataset, load_dataset

__all__ = ["Dataset", "DecalError", "convert_dataset", "load_dataset"]
