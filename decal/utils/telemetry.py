"""Turns off the usage reports of Decal's dependencies. Importing any of its packages does that."""

import os
import sys

_SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


def disable_telemetry() -> None:
    """Set each library's switch, unless the user has. Child processes inherit it.

    The libraries read their switches when they are imported, so one that the user's program has
    imported already is told directly. ONNX Runtime has then reported its start.
    """
    if "ORT_DISABLE_TELEMETRY" not in os.environ and (running := sys.modules.get("onnxruntime")):
        running.disable_telemetry_events()
    hub_settings = sys.modules.get("huggingface_hub.constants")
    if "HF_HUB_DISABLE_TELEMETRY" not in os.environ and hub_settings:
        hub_settings.HF_HUB_DISABLE_TELEMETRY = True  # type: ignore[attr-defined]
    for name in _SWITCHES:
        os.environ.setdefault(name, "1")
