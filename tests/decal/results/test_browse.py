"""The widget that steps through photos."""

from synth import load_dataset
from train import browse


def test_the_browser_searches_each_photo_once(project, detector, monkeypatch):
    calls, predict = [], detector.predict
    monkeypatch.setattr(detector, "predict", lambda *a: calls.append(a) or predict(*a))
    steps, filters, caption, picture, _ = browse(detector, project / "fresh/images").children
    (back, forward, _), (threshold, chosen) = steps.children, filters.children
    first = bytes(picture.value)
    assert caption.value.endswith("000000.jpg: 1 shown")
    chosen.value = (load_dataset(project / "fresh").samples[0].annotations[0].class_index + 1) % 3
    assert caption.value.endswith("0 shown")
    chosen.value, threshold.value = -1, 1
    assert bytes(picture.value) != first
    forward.click()
    assert "000001.jpg" in caption.value
    back.click()
    assert len(calls) == 2
