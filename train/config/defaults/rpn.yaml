# The region proposal network alone, with a fine level for small objects.
DECAL:
  STRIDES: [4, 8, 16]
MODEL:
  META_ARCHITECTURE: ProposalNetwork
  MASK_ON: false
  FPN: {OUT_CHANNELS: 48}
  RPN:
    IN_FEATURES: [p2, p3, p4]
    CONV_DIMS: [32, 32]
    PRE_NMS_TOPK_TRAIN: 1  # Nothing learns from the proposals.
    POST_NMS_TOPK_TEST: 300
