"""Find logos, signs and symbols in photos, pages and video. This package never imports torch."""

import lazy_loader

from decal.utils.telemetry import disable_telemetry

disable_telemetry()

# The exports are listed in __init__.pyi. Each loads on first use, so that --help answers at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
