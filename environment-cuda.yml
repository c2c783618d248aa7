# environment.yml for a machine with an NVIDIA GPU. The solver picks builds that the driver can run.
name: decal
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - detectron2=*=cuda*
  - pytorch >=2.5 cuda*
  - timm
  - pip
