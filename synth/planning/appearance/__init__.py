"""Samples how one object looks: its drawing, pose, colours, material and ground."""
