"""Vector artwork to pixels: SVG, PDF and Illustrator files, drawn in a separate process."""
