MANAGER := $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool)),$(tool))))
PYTHON := .conda/bin/python
export PYTHONNOUSERSITE := 1
# Which builds of PyTorch and Detectron2 to install. `make setup DEVICE=cpu` overrides it.
DEVICE := $(if $(shell nvidia-smi -L 2>/dev/null | grep '^GPU '),cuda,cpu)
# A file's tests stay on one worker, to share its fixtures. Idle OpenMP threads must sleep, or they
# take the other worker's core.
PYTEST := OMP_WAIT_POLICY=PASSIVE $(PYTHON) -m pytest --numprocesses 2 --dist loadfile

NEED_MANAGER = $(if $(MANAGER),,$(error Install micromamba, mamba or conda first: https://mamba.readthedocs.io))
install = CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(MANAGER) env \
	$$(test -x $(PYTHON) && echo update || echo create) --quiet --prefix ./.conda --file $(1)

.PHONY: setup demo test quick notebook

setup: .conda/.installed

.conda/.created: environment.yml
	$(NEED_MANAGER)
	$(call install,environment.yml)
	rm -f .conda/.created-cuda
	touch $@

.conda/.created-cuda: environment-cuda.yml
	$(NEED_MANAGER)
	$(call install,environment-cuda.yml) || { \
		echo "The CUDA builds did not install, so Decal will use the CPU. Update the NVIDIA" \
			"driver, delete .conda, and run 'make setup' again." >&2; \
		$(call install,environment.yml); }
	rm -f .conda/.created
	touch $@

# With PYTHONUSERBASE, hatch_build.py doesn't see an OpenCV in the user's home folder.
.conda/.installed: .conda/.created$(if $(filter cuda,$(DEVICE)),-cuda) pyproject.toml
	PYTHONUSERBASE="$(CURDIR)/.conda" $(PYTHON) -m pip install --quiet --editable ".[dev]"
	touch $@

demo: setup
	$(PYTHON) -m synth.generate --limit 800 --out demo/train
	$(PYTHON) -m synth.generate --limit 12 --seed 1 --out demo/fresh
	$(PYTHON) -m train.finetune --data demo/train --minutes 3
	$(PYTHON) -m train.predict demo/fresh/images

test: setup
	$(PYTHON) -m ruff check .
	$(PYTHON) -m ruff format --check .
	$(PYTHON) -m mypy
	$(PYTEST)

quick: setup
	$(PYTEST) -m "not slow"

notebook: setup
	PATH="$(CURDIR)/.conda/bin:$$PATH" $(PYTHON) -m jupyterlab notebooks/inspect_predictions.ipynb --notebook-dir .
