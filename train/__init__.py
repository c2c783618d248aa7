"""Training, running and scoring detectors. Detectron2 loads only when a model is needed."""

from typing import TYPE_CHECKING

from synth.errors import DecalError
from synth.lazy import lazy_exports

if TYPE_CHECKING:
    from train.detections import Detections
    from train.detector import Detector
    from train.evaluation import Evaluation, evaluate_detector
    from train.prediction import predict_files
    from train.training import finetune_detector

__all__ = [
    "DecalError",
    "Detections",
    "Detector",
    "Evaluation",
    "evaluate_detector",
    "finetune_detector",
    "predict_files",
]
__getattr__ = lazy_exports(
    Detections="train.detections",
    Detector="train.detector",
    Evaluation="train.evaluation",
    evaluate_detector="train.evaluation",
    finetune_detector="train.training",
    predict_files="train.prediction",
)
