"""Compares boolean masks."""


def iou(first, second):
    return (first & second).sum() / max(1, (first | second).sum())
