"""Chooses the OpenCV to depend on, when pip installs Decal from its source.

PyPI has four builds of OpenCV under four names, and all write the same `cv2` folder. To require
one by name would overwrite whichever other the user has.

uv builds where the target environment can't be seen, and a wheel may be meant for another machine.
For those, name the build in the variable DECAL_OPENCV.
"""

import os
import subprocess
import sys
from importlib.metadata import distributions
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.version import Version

DEFAULT_BUILD = "opencv-python-headless"
BUILDS = ("opencv-contrib-python", "opencv-contrib-python-headless", "opencv-python", DEFAULT_BUILD)
"""Of several installed, the first counts: it has the most to lose."""

# pip hides the installed packages from a build with these.
_ISOLATION = ("PYTHONPATH", "PYTHONNOUSERSITE")


def ask_target(code: str) -> list[str]:
    """The lines that `code` prints in the environment that is being installed into."""
    variables = {name: value for name, value in os.environ.items() if name not in _ISOLATION}
    command = [sys.executable, "-P", "-X", "utf8", "-c", code]
    result = subprocess.run(command, env=variables, capture_output=True, encoding="utf-8")
    return result.stdout.splitlines()


def installed_opencv() -> tuple[str | None, str | None]:
    """The build's name and its version. One compiled by hand has only a version."""
    path = ask_target("import sys; print(*sys.path, sep='\\n')")
    for build in BUILDS:
        for found in distributions(name=build, path=path):
            return build, found.version
    printed = ask_target("import cv2; print(cv2.__version__.partition('-')[0])")
    return None, printed[-1] if printed else None


def opencv_requirements(minimum: str) -> list[str]:
    """What to require so that the user's OpenCV stays, or one is installed.

    Args:
        minimum: The oldest version of OpenCV that works, such as `"4.10.0.84"`.
    """
    if chosen := os.environ.get("DECAL_OPENCV"):
        if chosen not in BUILDS:
            sys.exit(f"DECAL_OPENCV is '{chosen}', and must be one of {', '.join(BUILDS)}.")
        return [f"{chosen}>={minimum}"]
    build, version = installed_opencv()
    if version is None:
        return [f"{DEFAULT_BUILD}>={minimum}"]
    # Only wheels have the fourth number, and pip makes that small step within the same build.
    if Version(version).release[:3] < Version(minimum).release[:3]:
        remedy = f"Run 'pip install --upgrade {build}'" if build else "Upgrade it"
        sys.exit(
            f"Decal needs OpenCV {minimum} or later, and you have {build or 'OpenCV'} {version}. "
            f"{remedy}, or install Decal in a new virtual environment."
        )
    return [f"{build}>={minimum}"] if build else []


class DependenciesHook(MetadataHookInterface):
    """Adds OpenCV to the dependencies that pyproject.toml lists."""

    def update(self, metadata: dict[str, Any]) -> None:
        opencv = opencv_requirements(self.config["minimum-opencv"])
        metadata["dependencies"] = [*self.config["dependencies"], *opencv]
