"""What the readers in `formats` share: label files, their images, shapes and checks."""
