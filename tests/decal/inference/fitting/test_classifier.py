import numpy as np

from decal.inference.fitting import classifier


def clusters(count, seed):
    """Three classes and the background, far from the origin and with one loud, useless axis."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(0, 4, count)
    embeddings = 50 + np.eye(4, 12)[classes] + rng.normal(0, 0.12, (count, 12))
    embeddings[:, -1] += rng.normal(0, 3, count)
    return embeddings.astype(np.float32), classes


def test_the_fitted_layer_takes_raw_embeddings_and_tells_fresh_ones_apart(monkeypatch):
    monkeypatch.setattr(classifier, "_CHUNK", 150)
    layer = classifier.logistic_regression(*clusters(400, 0), class_count=3)
    embeddings, classes = clusters(200, 1)
    assert (layer.weight.shape, layer.weight.dtype) == ((4, 12), np.float32)
    assert ((embeddings @ layer.weight.T + layer.bias).argmax(1) == classes).mean() > 0.98


def test_a_class_with_no_example_is_never_predicted():
    embeddings, classes = clusters(200, 0)
    layer = classifier.logistic_regression(embeddings, np.where(classes == 3, 4, classes), 4)
    assert set((embeddings @ layer.weight.T + layer.bias).argmax(1)) == {0, 1, 2, 4}


def test_more_background_examples_of_the_same_kind_change_no_score():
    embeddings, classes = clusters(400, 0)
    rows = np.concatenate([np.arange(400), np.repeat(np.flatnonzero(classes == 3), 9)])
    between = (50 + (np.eye(12)[0] + np.eye(12)[3]) / 2).astype(np.float32)
    odds = []
    for chosen in (np.arange(400), rows):
        layer = classifier.logistic_regression(embeddings[chosen], classes[chosen], 3)
        logits = layer.weight @ between + layer.bias
        odds.append(logits[0] - logits[3])
    assert abs(odds[0] - odds[1]) < 0.5
