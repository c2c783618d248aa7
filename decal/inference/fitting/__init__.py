"""Fitting classes and a threshold to a network that is already trained. None of it needs torch."""

from pathlib import Path

BASE = Path(__file__).with_name("base")
"""The folder of the pretrained base, a model whose one class is any mark."""
