"""Fits an R-CNN's last layer to its embeddings, by multinomial logistic regression."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.optimize import minimize

from decal.data.dataset import Annotation
from decal.imaging.boxes import box_iou, boxes_of
from decal.inference.networks.graphs import Classifier
from decal.inference.networks.rcnn import MIN_OBJECTNESS, RcnnNetwork

Scene = tuple[np.ndarray, Sequence[Annotation]]
"""RGB uint8 pixels of (height, width, 3), and the labels of every object in them."""
Examples = tuple[np.ndarray, np.ndarray]
"""Embeddings of (count, width), and the class of each."""

_POSITIVE_IOU = 0.5
_NEGATIVE_IOU = 0.35
"""A proposal between the two is neither an object nor background, and is left out."""
_NEGATIVES_PER_OBJECT = 6
_SCENES_OF_POSITIVES, _SCENES_OF_NEGATIVES = 8000, 2000
"""With more scenes than these, each gives a share of its boxes, which bounds time and memory."""
_BACKGROUND_WEIGHT = 12
"""The background weighs as much as this many classes. By its count, it would drown many classes."""
_PENALTY = 3e-3
"""The weight of the squared norm, against the loss summed over one class's share of examples."""
_WHITENING_FLOOR = 0.1
"""Added to each variance, as a share of their mean, so that faint directions aren't blown up."""
_ITERATIONS = 60
_CHUNK = 8192


def fit_classifier(examples: Iterable[Examples], class_count: int) -> Classifier:
    """A last layer that tells the classes from each other and from all else in their scenes.

    Args:
        examples: From `examples_in`, for each scene.
        class_count: The number of classes. One that has no example is never predicted.
    """
    embeddings, classes = map(np.concatenate, zip(*examples, strict=True))
    return logistic_regression(embeddings, classes, class_count)


def examples_in(network: RcnnNetwork, scene: Scene, class_count: int, scene_count: int) -> Examples:
    """The embeddings and classes of a scene's objects, and of its likeliest other proposals.

    Args:
        network: Gives the proposals and their embeddings. Its own last layer plays no part.
        scene: An image whose objects have the sizes that the network was trained on.
        class_count: The number of classes, which also stands for the background.
        scene_count: How many scenes there are in all.
    """
    image, labels = scene
    tile = network.features(image)
    truth = boxes_of(labels)
    boxes = np.vstack([truth, tile.proposals(MIN_OBJECTNESS).boxes_xyxy])
    iou = box_iou(boxes[:, None], truth)
    best = iou.max(1, initial=0)
    positive = np.flatnonzero(best >= _POSITIVE_IOU)
    negative = np.flatnonzero(best < _NEGATIVE_IOU)[: _NEGATIVES_PER_OBJECT * max(4, len(labels))]
    positive = _thinned(positive, _SCENES_OF_POSITIVES / scene_count)
    negative = _thinned(negative, _SCENES_OF_NEGATIVES / scene_count)
    classes = [labels[iou[row].argmax()].class_index for row in positive]
    classes += [class_count] * len(negative)
    return tile.embed(boxes[[*positive, *negative]]).embeddings, np.array(classes, int)


def _thinned(rows: np.ndarray, share: float) -> np.ndarray:
    """An evenly spaced `share` of `rows`, or all of them."""
    return rows[np.arange(0, len(rows), max(1, 1 / share)).astype(int).clip(max=len(rows) - 1)]


def logistic_regression(
    embeddings: np.ndarray, classes: np.ndarray, class_count: int
) -> Classifier:
    """Fit a softmax with an L2 penalty, by L-BFGS, on whitened embeddings.

    They are whitened by their spread within classes, as in linear discriminant analysis.

    Args:
        embeddings: float32 (examples, width).
        classes: Each example's class, where `class_count` stands for the background.
        class_count: The number of classes, less the background.
    """
    mean = embeddings.mean(0)
    inputs = np.pad(embeddings - mean, ((0, 0), (0, 1)), constant_values=1)
    whitening = _whitening(inputs[:, :-1], classes)
    inputs[:, :-1] = inputs[:, :-1] @ whitening
    objects = int(np.count_nonzero(classes < class_count))
    shares = np.where(
        classes < class_count,
        class_count / max(class_count, objects),
        _BACKGROUND_WEIGHT / max(_BACKGROUND_WEIGHT, len(classes) - objects),
    ).astype(np.float32)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(class_count + 1, -1).astype(np.float32)
        loss, gradient = 0.0, np.zeros_like(weights)
        for start in range(0, len(inputs), _CHUNK):
            part = slice(start, start + _CHUNK)
            chunk, truth, share = inputs[part], classes[part], shares[part]
            rows = np.arange(len(chunk))
            logits = chunk @ weights.T
            logits -= logits.max(1, keepdims=True)
            errors = np.exp(logits)
            totals = errors.sum(1)
            loss += float((np.log(totals) - logits[rows, truth]) @ share)
            errors *= (share / totals)[:, None]
            errors[rows, truth] -= share
            gradient += errors.T @ chunk
        weights[:, -1] = 0  # The biases go free.
        loss += _PENALTY / 2 * float(np.square(weights).sum())
        return loss, (gradient + _PENALTY * weights).ravel().astype(float)

    start = np.zeros((class_count + 1) * inputs.shape[1])
    options = {"maxiter": _ITERATIONS}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    weights = best.reshape(class_count + 1, -1)
    weight = weights[:, :-1] @ whitening.T
    return Classifier(
        weight.astype(np.float32), (weights[:, -1] - weight @ mean).astype(np.float32)
    )


def _whitening(centred: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The matrix that evens out the variances within `classes`, leaving norms near 1."""
    total = centred.T @ centred / len(centred)
    within = total.copy()
    for index in np.unique(classes):
        members = centred[classes == index]
        within -= np.outer(members.mean(0), members.sum(0)) / len(centred)
    variances, directions = np.linalg.eigh(within)
    variances = variances.clip(0)
    matrix = directions * (variances + _WHITENING_FLOOR * variances.mean() + 1e-12) ** -0.5
    return (matrix / np.sqrt(np.trace(matrix.T @ total @ matrix) + 1e-12)).astype(np.float32)
