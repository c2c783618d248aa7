# Detectron2 is not on PyPI. Everything else is listed in pyproject.toml.
name: decal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - detectron2=*=cpu*
  - timm
  - pip
