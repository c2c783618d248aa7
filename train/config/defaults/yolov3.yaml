# Three grids, and nine priors.
DECAL:
  STRIDES: [8, 16, 32]
MODEL:
  META_ARCHITECTURE: YOLOv3
  MASK_ON: false
  ANCHOR_GENERATOR: {NAME: PairedAnchorGenerator, OFFSET: 0.5}
