PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
FOLDERS := cli deploy genotypes scan spatial

.PHONY: demo test lint install

demo: install
	"$(BIN)/paleosweep" demo

test: install
	"$(BIN)/python" -m pytest

# mypy follows folders and not package-dir, so it is shown the package as a folder of links.
lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	mkdir -p build/typing/paleosweep
	for folder in $(FOLDERS); do ln -sfn ../../../$$folder build/typing/paleosweep/$$folder; done
	cd build/typing && "$(BIN)/mypy" --config-file ../../pyproject.toml -p paleosweep

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	"$(BIN)/python" -m pip install --quiet --editable ".[dev]"
	touch $@
