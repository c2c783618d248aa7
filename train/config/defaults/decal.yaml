# The DECAL section that every config gains.
BACKBONE: mobilenetv3_large_100.ra_in1k
ZOO: ""
STRIDES: [8, 16]          # The backbone's levels that feed the pyramid.
FREEZE_STRIDE: 4          # Layers up to this stride keep their pretrained weights,
FREEZE_DEPTHWISE: true    # and so do depthwise filters and squeeze-excite gates.
CROP: 352                 # The side of a training mosaic.
TILES: 9.5                # Its mean number of tiles.
BACKGROUND_TILES: 0.2     # The share of tiles that are cut anywhere, not around an object.
SIZE_BAND: [18.0, 110.0]  # Objects are trained on at these sizes: sqrt(width * height), in px.
MASKS_PER_IMAGE: 3
CHECKS: 6                 # Validations in a run.
MUON: true                # Otherwise Adam alone.
BACKBONE_LR: 0.008        # As a share of each row of weights' own magnitude.
PACE: 1.0                 # A multiple of both learning rates.
UNSEEN_CLASSES: []        # The indices of classes that no training image showed.
