"""Starting from timm, Detectron2's zoo and earlier models."""

import hashlib
import os
import pickle
from pathlib import Path

import pytest
import torch
from detectron2.modeling import build_model
from runs import prepared_trainer, train_briefly
from safetensors.torch import load_file
from support import (
    TINY,
    assert_refused,
    draw_mark,
    draw_photo,
    run,
)

from synth import generate_dataset, load_dataset
from train import DecalError, Detector, export_detector
from train.config import zoo
from train.config.detectron import light_config, zoo_config
from train.modeling import weights
from train.modeling.backbone import build_trunk

ZOO = "mask_rcnn_R_50_FPN_3x"


@pytest.mark.slow
def test_another_backbone(small_data):
    detector = train_briefly(small_data, backbone="resnet18.a1_in1k", arch="faster_rcnn")
    assert "backbone.bottom_up.layer3.0.conv1.weight" in detector.network.model.state_dict()
    assert not detector.network.model.roi_heads.mask_on


def test_an_earlier_model_goes_on_with_a_class_added(project):
    Path("marks").mkdir()
    for name in ("added", "Blue"):
        draw_mark(wedge=name == "added").save(f"marks/{name}.png")
    dataset = generate_dataset("marks", limit=4, size=256, workers=1)
    frozen = TINY | {"SOLVER.BASE_LR": 0, "DECAL.BACKBONE_LR": 0}
    options = {"weights": project / "runs/001", "settings": frozen}
    with pytest.raises(DecalError, match=r"no example of 2 classes \(red, wedge\).*--classes"):
        train_briefly(dataset, **options)
    train_briefly(dataset, classes="added,blue", **options)
    old, new = (
        load_file(root / "runs/001/model.safetensors")["roi_heads.box_predictor.cls_score.weight"]
        for root in (project, Path())
    )
    assert torch.equal(new[[1, 2]], old[[0, 3]])


def test_a_class_that_is_listed_with_no_example_is_not_forgotten_in_silence(project):
    dataset = load_dataset(project / "fresh")
    for sample in dataset.samples:
        sample.annotations = [one for one in sample.annotations if one.class_index != 2]
    for classes in (None, "blue,wedge"):
        with pytest.raises(DecalError, match=r"no example of 1 class \(wedge\)"):
            train_briefly(dataset, weights=project / "runs/001", classes=classes)


@pytest.mark.slow
def test_a_class_that_was_never_learnt_is_no_loss(small_data):
    dataset = load_dataset(small_data)
    dataset.names.append("all logos")
    first = train_briefly(dataset, iterations=1)
    assert prepared_trainer(dataset, weights=first.folder).state.names == dataset.names


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"zoo": ZOO}, "built on mobilenetv3.*--zoo or --weights"),
        ({"backbone": "mobilenetv3_large_100.miil_in21k"}, "--backbone or --weights"),
        ({"arch": "yolov3"}, "is not yolov3"),
    ],
)
def test_an_earlier_model_takes_no_other_network(project, options, message):
    with pytest.raises(DecalError, match=message):
        train_briefly(project / "fresh", weights=project / "runs/001", **options)


@pytest.mark.slow
def test_the_zoos_model_trains_from_a_file_in_the_zoos_format(small_data):
    cfg = zoo_config(ZOO)
    cfg.MODEL.DEVICE = "cpu"
    torch.manual_seed(0)
    arrays = {name: tensor.numpy() for name, tensor in build_model(cfg).state_dict().items()}
    for name in arrays:
        if name.endswith(("conv3.norm.weight", "stem.conv1.norm.weight")):
            arrays[name] *= 0.01  # Untrained BatchNorm would let the activations explode.
    Path("zoo.pkl").write_bytes(pickle.dumps({"model": arrays, "__author__": "test"}, protocol=2))
    one_image = generate_dataset(limit=1, size=256, recipe="plain")
    detector = train_briefly(one_image, zoo=ZOO, weights="zoo.pkl", iterations=1)
    stem = "backbone.bottom_up.stem.conv1.weight"
    assert (detector.network.model.state_dict()[stem].numpy() == arrays[stem]).all()
    found, exported = (
        one.predict(draw_photo((40, 30)), threshold=0)[:1]
        for one in (detector, Detector.load(export_detector(detector, out="zoo.onnx")))
    )
    assert len(found.masks) == len(exported.masks) == 1
    assert exported.scores == pytest.approx(found.scores, abs=1e-3)
    with pytest.raises(DecalError, match=r"does not fit.*--zoo"):
        train_briefly(small_data, weights="zoo.pkl")


@pytest.fixture
def local_zoo(tmp_path, monkeypatch):
    """A zoo in a folder. Returns the one file that it has."""
    content = b"the weights"
    md5_prefix = hashlib.md5(content).hexdigest()[:6]
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr(zoo, "ZOO_ADDRESS", (tmp_path / "zoo").as_uri())
    monkeypatch.setitem(zoo.ZOO_MODELS, ZOO, (7, md5_prefix))
    file = tmp_path / f"zoo/COCO-InstanceSegmentation/{ZOO}/7/model_final_{md5_prefix}.pkl"
    file.parent.mkdir(parents=True)
    file.write_bytes(content)
    return file


def test_the_zoos_file_is_checked_and_cached(local_zoo):
    cached = weights.download_zoo_weights(ZOO)
    cached.write_bytes(b"the wei")
    assert weights.download_zoo_weights(ZOO).read_bytes() == b"the weights"
    local_zoo.write_bytes(b"a proxy's login page")
    assert weights.download_zoo_weights(ZOO).read_bytes() == b"the weights"
    cached.unlink()
    with pytest.raises(DecalError, match="MD5"):
        weights.download_zoo_weights(ZOO)
    assert not list(cached.parent.iterdir())


@pytest.mark.slow
def test_a_failed_zoo_download_says_what_to_do(small_data, local_zoo):
    local_zoo.unlink()
    with pytest.raises(DecalError, match=f"{local_zoo.name}.*--weights"):
        train_briefly(small_data, zoo=ZOO)
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", ["weights.pkl", "weights.pth"])
def test_a_weights_file_runs_no_code(name):
    class Payload:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    Path(name).write_bytes(pickle.dumps({"model": Payload()}, protocol=2))
    with pytest.raises(DecalError, match=name):
        weights.read_weights(Path(name))
    assert not Path("ran").exists()


@pytest.mark.slow
def test_without_pretrained_weights_it_says_so(small_data, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    options = ["--data", small_data, "--backbone", "resnet18.a1_in1k", "--iterations", 1]
    assert_refused(run("train.finetune", *options, env=offline), "pretrained", "network")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["mobilenetv3_large_100.ra_in1k", "resnet18.a1_in1k"])
def test_a_cached_backbone_is_not_looked_up(name, monkeypatch):
    cfg = light_config("cpu")
    cfg.DECAL.BACKBONE = name
    build_trunk(cfg, pretrained=True)
    look_ups = []
    monkeypatch.setattr(
        "huggingface_hub.file_download.get_hf_file_metadata", lambda *_, **__: look_ups.append(name)
    )
    build_trunk(cfg, pretrained=True)
    assert not look_ups
