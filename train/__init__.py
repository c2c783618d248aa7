"""Training, running and scoring detectors. Detectron2 loads only when a model is needed."""

from typing import TYPE_CHECKING

from synth.errors import DecalError
from synth.lazy import lazy_exports

if TYPE_CHECKING:
    from train.browser import browse
    from train.detections import Detections
    from train.detector import Detector
    from train.evaluation import Evaluation, evaluate_detector
    from train.exporting import export_detector
    from train.mining import mine_false_alarms
    from train.prediction import predict_files
    from train.training import finetune_detector

__all__ = [
    "DecalError",
    "Detections",
    "Detector",
    "Evaluation",
    "browse",
    "evaluate_detector",
    "export_detector",
    "finetune_detector",
    "mine_false_alarms",
    "predict_files",
]
__getattr__ = lazy_exports(
    Detections="train.detections",
    Detector="train.detector",
    Evaluation="train.evaluation",
    browse="train.browser",
    export_detector="train.exporting",
    mine_false_alarms="train.mining",
    evaluate_detector="train.evaluation",
    finetune_detector="train.training",
    predict_files="train.prediction",
)
