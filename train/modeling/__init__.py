"""The networks. Importing this package registers Decal's parts with Detectron2."""

import warnings

from train.modeling import backbone, roi_heads, rpn

__all__ = ["backbone", "roi_heads", "rpn"]

warnings.filterwarnings("ignore", "torch.meshgrid")  # From Detectron2's anchor generator.
