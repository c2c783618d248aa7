"""Running a training job: the trainer, its hooks, schedule, optimiser and checkpoints."""
