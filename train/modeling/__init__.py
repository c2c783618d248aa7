"""The networks. Importing this package registers Decal's parts with Detectron2."""

import warnings

from train.modeling import backbone, priors, roi_heads, rpn
from train.modeling.meta_arch import ssd, yolov3

__all__ = ["backbone", "priors", "roi_heads", "rpn", "ssd", "yolov3"]

warnings.filterwarnings("ignore", "torch.meshgrid")  # From Detectron2's anchor generator.
