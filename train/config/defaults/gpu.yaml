# The settings that belong to a run's device and not to its model, as they are on a CUDA GPU.
# Every run takes them afresh, also with --weights, --zoo and --resume. They have not been measured.
DECAL:
  FREEZE_STRIDE: 2
  FREEZE_DEPTHWISE: false
  MASKS_PER_IMAGE: 8
DATALOADER:
  NUM_WORKERS: 8  # At most: one core is left to the trainer. More wouldn't fit Docker's /dev/shm.
SOLVER:
  IMS_PER_BATCH: 16
  AMP: {ENABLED: true}
