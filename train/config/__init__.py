"""The settings of a training run, and the Detectron2 config that follows from them."""
