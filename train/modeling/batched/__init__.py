"""The steps of R-CNN training that Detectron2 takes image by image, done for a batch at once.

Each reads from the device at most twice, however many images there are.
"""
