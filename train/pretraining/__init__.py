"""Pretraining the base: a Mask R-CNN that finds any mark, and embeds its design."""
