"""Turns reviews and unlabelled photos into ordinary training images, before the first step.

`sources` lists the pictures, and `teacher` searches them. `trust` decides which findings may be
learnt, `cuttings` and `pasting` draw those, and `lessons` runs it all and stores the result.
`calibration` reads a threshold and a precision from the judgements.
"""
