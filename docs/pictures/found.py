"""Draws found.jpg with the model and the fresh composites that `make demo` leaves."""

from pathlib import Path

from PIL import Image

from decal.imaging.drawing import contact_sheet
from train import Detector

if __name__ == "__main__":
    results = Detector.load().predict_each("demo/fresh/images")
    fullest = sorted(results, key=lambda found: -found.image.mean() * min(len(found), 5))[:2]
    sheet = contact_sheet([found.draw() for found in fullest])
    Image.fromarray(sheet).save(Path(__file__).with_name("found.jpg"), quality=85)
