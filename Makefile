VERSION := $(shell cat .python-version)
CORES ?= all
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint envs/requirements.txt
# The scoreboard's flows. Their package declares dependencies that they do not need, among them an
# older pandas.
DYSTS = dysts==0.96
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: study test test-fast site lint check-wheel bench docs calibration pins check-venv

study: $(if $(filter sensors scoreboard calibrate,$(TARGET)),.venv/ready,.venv/study)
	$(BIN)/snakemake --cores $(CORES) $(TARGET)

test: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile

test-fast: .venv/dev
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

site: .venv/docs
	$(BIN)/sphinx-build --quiet --fail-on-warning --keep-going docs docs/_build

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

# The core package has no dependency that holds it to $(VERSION).
check-wheel:
	sh checks/wheel.sh 3.15

# The two OPENBLAS variables, where set, slow both sides of a comparison.
bench: .venv/bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE TQDM_DISABLE=1 PYTHONPATH=checks:workflow/scripts \
		$(BIN)/python benchmarks/run.py $(ONLY)

docs: .venv/ready
	$(BIN)/snakemake --cores $(CORES) paper converged sensitivity ablation noise sensors calibrate scoreboard fields sweep
	$(BIN)/python docs/tutorial_figures.py
	$(BIN)/python docs/refresh.py

# Refit the numbers of the verdict and the intervals, and ship them with the package.
calibration: .venv/ready
	$(BIN)/snakemake --cores $(CORES) calibrate
	cp results/calibrate/summary.json src/echolyap/inference/calibration.json

# Needs uv. The conda file carries the same pins, since Snakemake moves it before reading it.
pins:
	uv pip compile -q --upgrade --universal --python-version $(VERSION) --all-extras --no-header \
		--no-annotate pyproject.toml -o envs/requirements.txt
	sed -i.old '/^      - /d' envs/environment.yaml && rm envs/environment.yaml.old
	sed 's/.*/      - "&"/' envs/requirements.txt >> envs/environment.yaml

# Each of these files marks a set of packages as installed. `ready` covers every workflow target.
.venv/study: .venv/pyvenv.cfg envs/requirements.txt pyproject.toml
	$(INSTALL) --editable '.[formats,study]'
	@touch $@

.venv/ready: .venv/study
	$(INSTALL) --editable '.[scores]'
	$(INSTALL) --no-deps $(DYSTS)
	@touch $@

.venv/dev .venv/docs .venv/bench: .venv/ready
	$(INSTALL) --editable '.[$(@F)]'
	@touch $@

# Runs every time, and replaces .venv only if it lacks a working interpreter of this version.
.venv/pyvenv.cfg: check-venv
	@sh envs/create_venv.sh $(VERSION) .venv $(PYTHON)
