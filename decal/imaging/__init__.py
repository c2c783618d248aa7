"""Pixels and shapes: images, boxes, polygons, camera effects, drawing, video and pages."""
