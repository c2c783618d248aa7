"""From labelled data sets to batches: splits, crops, mosaics and the loader."""
