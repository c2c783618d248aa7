"""Every random choice in a scene: its background, objects, decoys and camera."""
