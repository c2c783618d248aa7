"""The names from `decal` that this package exports too."""

from decal import DecalError, Detections, Detector, browse, predict_files, redact_files

__all__ = ["DecalError", "Detections", "Detector", "browse", "predict_files", "redact_files"]
