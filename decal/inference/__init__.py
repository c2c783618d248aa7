"""Searching images with a trained model. It needs NumPy, OpenCV and ONNX Runtime alone."""
