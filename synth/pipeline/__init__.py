"""Running the generator: jobs, their output folder, and previews."""
