# The pretrained base: the default model, with a finer and wider box head to tell designs apart.
MODEL:
  ANCHOR_GENERATOR:
    SIZES: [[22.0, 36.0], [56.0, 88.0]]
    ASPECT_RATIOS: [[0.3, 0.75, 1.5]]
  ROI_HEADS:  # A loose box on an object is taught as neither the object nor background.
    IOU_THRESHOLDS: [0.35, 0.5]
    IOU_LABELS: [0, -1, 1]
  ROI_BOX_HEAD:
    POOLER_RESOLUTION: 9
    CONV_DIM: 160
    FC_DIM: 384
