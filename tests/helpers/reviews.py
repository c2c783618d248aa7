"""Searches to review, and what the tests of the page and the widget do with them."""

import json
from pathlib import Path

from blobs import BLUE, BOX, RED, scene, write_clip
from PIL import Image

OTHER_BOX = (100, 70, 148, 106)


def photo(path, *colours, seed=0):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    blobs = zip(colours, [BOX, OTHER_BOX], strict=False)
    Image.fromarray(scene(*blobs, seed=seed)).save(path, "PNG")


def red_photos(folder, levels):
    """A photo for each level of red, named after it. It scores its level over 255."""
    for seed, level in enumerate(levels):
        photo(f"{folder}/{level}-{seed}.png", (level, 0, 0), seed=seed)


def clip(path):
    """Three seconds: red from 0.5 to 2 s, and blue from 1.5 s on."""
    frames = (
        scene(*[(RED, BOX)] * (5 <= number < 20), *[(BLUE, OTHER_BOX)] * (number >= 15))
        for number in range(30)
    )
    return write_clip(path, frames)


def judged(path):
    """The file's name, class and verdict of each judged annotation in a review.json."""
    coco = json.loads(Path(path).read_bytes())
    files = {image["id"]: Path(image["file_name"]).name for image in coco["images"]}
    names = {category["id"]: category["name"] for category in coco["categories"]}
    return sorted(
        (files[one["image_id"]], names[one["category_id"]], one["review"])
        for one in coco["annotations"]
        if "review" in one
    )


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def save(page, path="Downloads/review.json"):
    with page.expect_download() as download:
        page.get_by_text("Save review.json").click()
    assert download.value.suggested_filename == "review.json"
    download.value.save_as(path)
    return Path(path)


def wait_for_picture(page, locator):
    """Fails unless the image loads."""
    locator.scroll_into_view_if_needed()
    page.wait_for_function("image => image.naturalWidth > 0", arg=locator.element_handle())
