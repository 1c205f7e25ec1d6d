# Every target sets up what it needs in .venv. The install is editable: importing the package
# rebuilds whatever Cython or C has changed.
PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
# worksteal gives each worker consecutive tests, so that most module fixtures are built only once.
PYTEST := $(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo pictures test lint sanitize fuzz accuracy bench dist wheel

demo: .venv/installed
	$(BIN)/photoalign demo --out demo.png --force

pictures: .venv/installed
	$(BIN)/python docs/draw.py

test: .venv/installed .venv/group-test
	$(PYTEST) $(TESTS)

lint: .venv/installed .venv/group-lint .venv/group-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	cython-lint $$(find src include examples -name '*.pyx' -o -name '*.pxd')
	$(BIN)/mypy
	MESONPY_EDITABLE_SKIP=$(CURDIR)/build/dev PYTHONPATH=python lint-imports --no-logo

# A second build, under AddressSanitizer and UndefinedBehaviorSanitizer. It needs GCC on Linux.
# Python is not built with them, so the runtime is preloaded, and with it the C++ library, whose
# exceptions it intercepts. Python never frees everything, so leaks have a test of their own.
SANITIZED := $(CURDIR)/build/sanitize
SANITIZED_ENV = MESONPY_EDITABLE_SKIP=$(CURDIR)/build/dev PYTHONPATH=$(SANITIZED)/site \
	PYTHONMALLOC=malloc UBSAN_OPTIONS=print_stacktrace=1 \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:malloc_context_size=5 \
	LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so.6)"
SANITIZED_TESTS ?= -m 'not outside' -k 'not (memory_does or every_light or a_large_gallery or free and test_local)' \
	tests/core tests/embedding tests/methods/test_decision.py tests/methods/test_local.py \
	tests/methods/test_looks.py tests/segment tests/stereo/test_kernel.py tests/test_alignment.py \
	tests/test_basis.py tests/test_thread_pool.py

$(SANITIZED)/build.ninja: | .venv/group-build
	CC=gcc CYTHON=$(CURDIR)/.ci/cython-once $(BIN)/meson setup $(SANITIZED) \
		-Db_sanitize=address,undefined -Db_lundef=false \
		-Doptimization=1 -Dc_args='-g1 -fno-sanitize-recover=all' \
		-Dpython.platlibdir=$(SANITIZED)/site -Dpython.bytecompile=-1

$(SANITIZED)/site: $(SANITIZED)/build.ninja .venv/installed FORCE
	rm -rf $@
	$(BIN)/meson install --quiet -C $(SANITIZED)
	$(SANITIZED_ENV) $(BIN)/python -c 'import photoalign as pa; assert pa.__file__.startswith("$@")'

sanitize: $(SANITIZED)/site .venv/group-test
	$(SANITIZED_ENV) $(PYTEST) --capture=sys $(SANITIZED_TESTS)

# Hypothesis generates the inputs, under the sanitizers. A failing input is replayed first.
FUZZ_SECONDS ?= 60
fuzz: $(SANITIZED)/site .venv/group-test
	for reader in lights database classes; do \
		$(SANITIZED_ENV) $(BIN)/python tests/embedding/fuzz.py $$reader $(FUZZ_SECONDS) || exit; \
	done

# SETS picks tables, groups or sets. For OPTIONS, see `bench/accuracy.py --help`.
accuracy: .venv/installed .venv/group-bench
	PHOTOALIGN_DATA=$${PHOTOALIGN_DATA:-../shared/data} $(BIN)/python bench/accuracy.py $(SETS) $(OPTIONS)

# On a wheel, since the editable install checks its build at every start. PARTS picks some.
bench: .venv/installed wheel .venv/group-bench .venv/group-networks .venv/openvino
	rm -rf build/wheel
	$(BIN)/pip install --quiet --no-deps --target build/wheel dist/*.whl
	MESONPY_EDITABLE_SKIP=$(CURDIR)/build/dev PYTHONPATH=$(CURDIR)/build/wheel \
		$(BIN)/python bench/run.py $(PARTS)

REPAIR = if [ "$$(uname)" = Linux ]; then \
	$(BIN)/auditwheel repair --strip -w dist dist/*-linux_*.whl && rm dist/*-linux_*.whl; fi

# The sdist holds the last commit, and the wheel is built from the sdist.
dist: .venv/group-dist
	rm -rf dist
	$(BIN)/python -m build
	$(REPAIR)

# A wheel of the working tree. It shares what is compiled with the editable install.
wheel: .venv/group-build .venv/group-dist
	rm -rf dist
	$(BIN)/python -m build --wheel --no-isolation -Cbuild-dir=build/dev
	$(REPAIR)

FORCE:

# $(call check_python,INTERPRETER,REMEDY) fails if INTERPRETER is older than .python-version.
check_python = $(1) -c 'import sys; sys.exit(sys.version_info < ($(subst .,$(COMMA),$(PYTHON_VERSION))))' \
	|| { echo "photoalign needs Python $(PYTHON_VERSION) or later, but $(1) is $$($(1) -V 2>&1): $(2)" >&2; exit 1; }
COMMA := ,

.venv/pip:
	@$(call check_python,$(PYTHON),pass PYTHON=python$(PYTHON_VERSION) to make)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	touch $@

.venv/group-%: pyproject.toml | .venv/pip
	@$(call check_python,$(BIN)/python,delete .venv and build)
	$(BIN)/pip install --quiet --group $*
	touch $@

# Its dependencies would downgrade NumPy below photoalign's minimum, and add a telemetry client.
.venv/openvino: | .venv/pip
	$(BIN)/pip install --quiet --no-deps --only-binary :all: openvino
	touch $@

.venv/installed: .venv/group-build
	$(BIN)/pip install --quiet --no-build-isolation -Cbuild-dir=build/dev --editable .
	touch $@
