"""The networks. Importing this package registers Decal's parts with Detectron2."""

from train.modeling import backbone, roi_heads, rpn

__all__ = ["backbone", "roi_heads", "rpn"]
