"""The models of Detectron2's zoo that `--zoo` offers, and where their weights are."""

from pathlib import Path

from decal.utils.errors import check_choice

ZOO_ADDRESS = "https://dl.fbaipublicfiles.com/detectron2"
ZOO_MODELS = {
    "mask_rcnn_R_50_FPN_1x": (137260431, "a54504"),
    "mask_rcnn_R_50_FPN_3x": (137849600, "f10217"),
    "mask_rcnn_R_101_FPN_3x": (138205316, "a3ec72"),
    "mask_rcnn_X_101_32x8d_FPN_3x": (139653917, "2d9806"),
    "faster_rcnn_R_50_FPN_1x": (137257794, "b275ba"),
    "faster_rcnn_R_50_FPN_3x": (137849458, "280758"),
    "faster_rcnn_R_101_FPN_3x": (137851257, "f6e8b1"),
    "faster_rcnn_X_101_32x8d_FPN_3x": (139173657, "68b088"),
}
"""Each model's id in the zoo, and the first six hex digits of its file's MD5 digest."""


def zoo_name(typed: str) -> str:
    """A model's name, from that name or from the path of its config in the zoo."""
    name = Path(typed).stem
    check_choice("--zoo", name, ZOO_MODELS)
    return name


def zoo_path(name: str) -> str:
    """The model's place in the zoo, such as `COCO-Detection/faster_rcnn_R_50_FPN_1x`."""
    task = "COCO-InstanceSegmentation" if name.startswith("mask") else "COCO-Detection"
    return f"{task}/{name}"


def zoo_url(name: str) -> str:
    """The address of the model's weights."""
    model_id, md5_prefix = ZOO_MODELS[name]
    return f"{ZOO_ADDRESS}/{zoo_path(name)}/{model_id}/model_final_{md5_prefix}.pkl"
