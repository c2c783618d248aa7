# Changes to the default model on a CUDA GPU. They have not been measured on one.
DECAL:
  FREEZE_STRIDE: 2
  FREEZE_DEPTHWISE: false
  MASKS_PER_IMAGE: 8
SOLVER:
  IMS_PER_BATCH: 16
