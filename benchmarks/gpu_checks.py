"""What only a card can show: training's speed, accuracy by the minute, video, and agreement."""

import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from detectron2.config import CfgNode, get_cfg
from detectron2.data import DatasetCatalog, DatasetMapper, build_detection_train_loader, transforms
from detectron2.engine import CallbackHook, DefaultTrainer, TrainerBase
from detectron2.utils.file_io import PathManager
from safetensors.torch import load_file

from decal import Detector, load_dataset
from decal.imaging.boxes import box_iou
from decal.inference.model_folder import WEIGHTS
from train import evaluate_detector
from train.config.derive import configure_run
from train.engine.checkpoint import RunState
from train.engine.schedule import Schedule
from train.engine.trainer import Trainer
from train.modeling.network import load_network

Row = tuple[str, str, str]
"""What was measured, its figure, and its target."""
_AP25_TARGETS = {1: "92", 5: "95"}
_AGREEMENT_PHOTOS = 30
_SAME_IOU, _SAME_SCORE = 0.9, 0.02


@dataclass(frozen=True)
class Checks:
    """Each method is one check, and yields its rows.

    Attributes:
        photos: Labelled real photos.
        composites: A data set of their classes, registered as `datasets`.
        work: Where models and results go.
    """

    photos: Path
    composites: Path
    datasets: tuple[str, ...]
    work: Path
    device: str
    cores: int

    def tests(self, paths: list[str]) -> Iterator[Row]:
        """The test suite, whose runs take the card because their device is `auto`."""
        line = [sys.executable, "-m", "pytest", "-q", *paths]
        done = subprocess.run(line, cwd=Path(__file__).parents[1], capture_output=True, text=True)
        (self.work / "tests.txt").write_text(done.stdout + done.stderr)
        if done.returncode:
            raise RuntimeError(f"Some tests failed: see {self.work / 'tests.txt'}")
        yield "tests", done.stdout.splitlines()[-1], "all pass"

    def accuracy(self, minutes: float) -> Iterator[Row]:
        """AP25 on the photos after `decal finetune --minutes`, which leaves `model(minutes)`."""
        self._finetune(self.model(minutes), self.device, f"--minutes={minutes}")
        result = evaluate_detector(self.photos, self.model(minutes), device=self.device)
        target = _AP25_TARGETS.get(minutes, "")  # type: ignore[call-overload]
        yield f"AP25 after {minutes:g} min", f"{result.boxes.ap25:.1f}", target

    def model(self, minutes: float) -> Path:
        return self.work / f"model-{minutes:g}-minutes"

    def training_speed(self, model: Path, steps: int) -> Iterator[Row]:
        """Images a second, from the same trained weights and at the same batch and image size."""
        cfg, network = load_network(model, self.device)
        configure_run(cfg, self.device, self.cores, {})
        cfg.DATASETS.TRAIN, cfg.OUTPUT_DIR = self.datasets, str(self.work)
        warm_up = max(1, steps // 5)
        schedule = Schedule(seconds=None, iterations=warm_up + steps)
        state = RunState(names=[], sources={}, traits={}, schedule=schedule, patience=None)
        trainer = Trainer(cfg, network, state, time.monotonic())
        ends = _note_step_ends(trainer)
        trainer.run()

        stock_cfg = cfg.clone()
        stock_cfg.SOLVER.MAX_ITER, stock_cfg.SOLVER.AMP.ENABLED = warm_up + steps, False
        stock_cfg.DATALOADER.NUM_WORKERS = get_cfg().DATALOADER.NUM_WORKERS
        PathManager.set_logging(False)  # iopath's telemetry fails, and prints a traceback.
        with warnings.catch_warnings(action="ignore"):
            stock = _StockTrainer(stock_cfg)
            stock.model.load_state_dict(load_file(model / WEIGHTS))
            stock_ends = _note_step_ends(stock)
            stock.train()
        ours, theirs = (
            steps * cfg.SOLVER.IMS_PER_BATCH / (times[-1] - times[warm_up - 1])
            for times in (ends, stock_ends)
        )
        yield "training, images a second", f"{ours:.3g}", ""
        yield "the same with DefaultTrainer", f"{theirs:.3g}", ""
        yield "their ratio", f"{ours / theirs:.2f}", "2"

    def video(self, model: Path, shots: int) -> Iterator[Row]:
        """`benchmarks.video`, whose `decal predict` takes the card. Start-up is included."""
        options = f"--model={model}", f"--out={self.work / 'video'}", f"--shots={shots}"
        line = [sys.executable, "-m", "benchmarks.video", str(self.photos), *options]
        said = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout
        seconds = float(said.rpartition("A second of video takes ")[2].split()[0])
        yield "1080p video, times real time", f"{1 / max(seconds, 0.005):.3g}", "10"

    def agreement(self, model: Path, steps: int) -> Iterator[Row]:
        """The share of each device's detections that the other repeats, for a model from each."""
        from_cpu = self.work / "model-cpu"
        self._finetune(from_cpu, "cpu", f"--weights={model}", f"--iterations={steps}")
        samples = load_dataset(self.photos).samples
        photos = [one.path for one in samples[:: max(1, len(samples) // _AGREEMENT_PHOTOS)]]
        for origin, folder in ((self.device, model), ("cpu", from_cpu)):
            detectors = [Detector.load(folder, device) for device in ("cpu", self.device)]
            threshold = detectors[0].threshold
            repeated: list[bool] = []
            for photo in photos:
                # A detection just over the threshold on one device may be just under on the other.
                first, second = (
                    one.predict(photo, max(0, threshold - _SAME_SCORE)) for one in detectors
                )
                repeated += _repeated(first[first.scores >= threshold], second)
                repeated += _repeated(second[second.scores >= threshold], first)
            figure = f"{sum(repeated)} of {len(repeated)}" if repeated else "none to compare"
            yield f"detections alike on both devices, trained on {origin}", figure, "all"

    def _finetune(self, out: Path, device: str, *options: str) -> None:
        line = [sys.executable, "-m", "decal", "finetune", f"--data={self.composites}"]
        line += [f"--out={out}", f"--device={device}", f"--workers={self.cores}", *options]
        subprocess.run(line, check=True)


class _StockTrainer(DefaultTrainer):
    """Detectron2's loop, loader and SGD, on random crops, with no hook to slow it."""

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> Any:
        crop = transforms.RandomCrop("absolute", (cfg.DECAL.CROP, cfg.DECAL.CROP))
        mapper = DatasetMapper(cfg, is_train=True, augmentations=[crop])
        records = [record for name in cfg.DATASETS.TRAIN for record in DatasetCatalog.get(name)]
        return build_detection_train_loader(cfg, dataset=records, mapper=mapper)

    def build_hooks(self) -> list[Any]:
        return []


def _note_step_ends(trainer: TrainerBase) -> list[float]:
    """A list that fills with the times at which steps end. Both trainers wait for each loss."""
    ends: list[float] = []
    trainer.register_hooks([CallbackHook(after_step=lambda _: ends.append(time.perf_counter()))])
    return ends


def _repeated(found: Any, others: Any) -> list[bool]:
    """Whether `others` has the class, box and score of each of the `Detections` in `found`."""
    alike = box_iou(found.boxes_xyxy[:, None], others.boxes_xyxy) >= _SAME_IOU
    alike &= found.class_indices[:, None] == others.class_indices
    alike &= np.abs(found.scores[:, None] - others.scores) <= _SAME_SCORE
    return alike.any(1).tolist()
