MANAGER := $(firstword $(foreach tool,micromamba mamba conda,$(if $(shell command -v $(tool)),$(tool))))
PYTHON := .conda/bin/python
export PYTHONNOUSERSITE := 1

.PHONY: setup demo test notebook

setup: .conda/.installed

.conda/.created: environment.yml
	$(if $(MANAGER),,$(error Install micromamba, mamba or conda first: https://mamba.readthedocs.io))
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(MANAGER) env \
		$(if $(wildcard $(PYTHON)),update,create) --quiet --prefix ./.conda --file environment.yml
	touch $@

.conda/.installed: .conda/.created pyproject.toml
	$(PYTHON) -m pip install --quiet --editable ".[dev]"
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
	$(PYTHON) -m pytest

notebook: setup
	PATH="$(CURDIR)/.conda/bin:$$PATH" $(PYTHON) -m jupyterlab notebooks/inspect_predictions.ipynb --notebook-dir .
