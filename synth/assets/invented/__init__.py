"""Invented marks: decoys for a data set, and what the base model is pretrained on."""

from synth.assets.invented.marks import invent_family, invent_mark

__all__ = ["invent_family", "invent_mark"]
