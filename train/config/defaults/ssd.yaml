# Default boxes on three grids, of which the finest is for small and narrow objects.
DECAL:
  STRIDES: [4, 8, 16]
MODEL:
  META_ARCHITECTURE: SSD
  MASK_ON: false
  FPN: {OUT_CHANNELS: 64}
  ANCHOR_GENERATOR: {OFFSET: 0.5}
