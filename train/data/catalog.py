"""Data sets as Detectron2's records, in its catalogue."""

from typing import Any

from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.structures import BoxMode

from decal.data.dataset import Sample

Record = dict[str, Any]


def to_records(samples: list[Sample]) -> list[Record]:
    """Samples in Detectron2's standard format, with boxes as xyxy in pixels."""
    return [
        {
            "file_name": str(sample.path.absolute()),
            "image_id": number,
            "width": sample.size_wh[0],
            "height": sample.size_wh[1],
            "decoys": sample.decoys_xyxy,
            "annotations": [
                {
                    "bbox": annotation.box_xyxy,
                    "bbox_mode": BoxMode.XYXY_ABS,
                    "category_id": annotation.class_index,
                    "segmentation": [polygon.ravel() for polygon in annotation.polygons],
                    "iscrowd": int(annotation.crowd),
                }
                for annotation in sample.annotations
            ],
        }
        for number, sample in enumerate(samples, 1)
    ]


def register(name: str, records: list[Record], names: list[str]) -> None:
    """Register a data set, in place of any of that name, so that a notebook cell can run twice.

    Args:
        name: What `cfg.DATASETS` calls it.
        records: From `to_records`.
        names: The classes.
    """
    for catalog in (DatasetCatalog, MetadataCatalog):
        if name in catalog:
            catalog.remove(name)
    DatasetCatalog.register(name, lambda: records)
    MetadataCatalog.get(name).set(thing_classes=list(names))
