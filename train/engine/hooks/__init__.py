"""What process 0 does between steps: validate, save, log and show progress."""
