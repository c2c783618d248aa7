# The pretrained base: the default model, with a finer and wider box head to tell designs apart.
MODEL:
  ANCHOR_GENERATOR:
    SIZES: [[22.0, 36.0], [56.0, 88.0]]
    ASPECT_RATIOS: [[0.3, 0.75, 1.5]]
  ROI_BOX_HEAD:
    POOLER_RESOLUTION: 9
    CONV_DIM: 160
    FC_DIM: 384
