"""The peer cap-augmentation, doing what it can of the plain recipe: it turns and outlines nothing.

It is under the GPL, and is no dependency of Decal. Install it to run this.
"""

import argparse
from pathlib import Path

import cv2
from cap_augmentation import CapAug


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("templates", "backgrounds", "out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--limit", type=int, required=True)
    options = parser.parse_args()
    paste = CapAug(
        sorted(map(str, options.templates.glob("*/*.png"))),
        n_objects_range=(1, 1),
        h_range=(80, 200),
        x_range=(160, 480),
        y_range=(240, 480),
        rng=0,
    )
    photos = sorted(options.backgrounds.glob("*.jpg"))
    options.out.mkdir()
    for index in range(options.limit):
        photo = cv2.resize(cv2.imread(str(photos[index % len(photos)])), (640, 480))
        image, _, _, instances = paste(photo)
        cv2.imwrite(f"{options.out}/{index:06d}.jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])
        cv2.imwrite(f"{options.out}/{index:06d}.png", instances)


if __name__ == "__main__":
    main()
