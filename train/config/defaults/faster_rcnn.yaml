# The default model without its mask head.
MODEL:
  MASK_ON: false
