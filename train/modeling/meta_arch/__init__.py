"""Whole detectors that Detectron2 doesn't have: SSD and YOLOv3."""
