PYTHON ?= python3
JOBS ?= 4
BIN := .venv/bin
INSTALLED := .venv/.installed
COMPILED := .venv/.compiled
KAFKA_JARS := build/kafka/libs/.fetched
KAFKAJS := build/node/.installed
PEERS := build/peers/.installed
KAFKA_STREAMS := build/kafka-streams/NoModel.class
KERNEL_TESTS := \
	$(addprefix tests/detector/,core avatar recording test_contract.py test_damaged_state.py) \
	$(addprefix tests/detector/touch/,test_closing.py test_incremental.py test_series.py test_telemetry.py) \
	$(addprefix tests/streams/,kafka/test_unpacking.py kafka/test_padding.py state/test_table.py) \
	$(addprefix tests/streams/worker/,test_decoding.py test_scanning.py)

.PHONY: demo test bounds wheel lint install kafka kafka-jars kafkajs chaos bench schemas
.DELETE_ON_ERROR:

# uv writes no bytecode, and with this set every start would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

demo: install
	$(BIN)/python replay/run.py --dataset battle

# The tests mostly wait for brokers, so two cores keep four of them busy, at one thread each.
test: install
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 \
		$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadgroup --no-loadscope-reorder

# The kernels' tests again, with every index checked. Numba's cache does not tell checked kernels
# from others, so these get an empty one. Little optimisation makes them quicker to compile.
# Beside other work, they take only the time that it leaves idle.
bounds: $(INSTALLED)
	rm -rf build/checked-kernels
	NUMBA_BOUNDSCHECK=1 NUMBA_OPT=1 NUMBA_CACHE_DIR="$(CURDIR)/build/checked-kernels" \
		OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 nice -n 19 $(BIN)/python -m pytest $(KERNEL_TESTS)

wheel: install
	.ci/wheel

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(COMPILED)

schemas: $(INSTALLED)
	$(BIN)/tapwatch schemas docs/schemas

# One node on 127.0.0.1:9092, until Ctrl-C. Needs Java 17+ and Maven.
kafka: kafka-jars
	deploy/kafka/serve build/kafka/node

chaos: install kafka-jars
	$(BIN)/python -m replay.chaos $(CHAOS)

# Linux only. Some parts alone: make bench BENCH="throughput latency"
bench: install kafka-jars $(PEERS) $(KAFKA_STREAMS)
	KAFKA_JAVA_FLAGS=-Xmx2g $(BIN)/python -m replay.bench $(BENCH)

# The peers' own packages come first. Behind them are ours, so that they run the very same detector.
$(PEERS): replay/bench/peers/requirements.txt | $(INSTALLED)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --system-certs --python $(@D)/bin/python --requirement $<
	realpath .venv/lib/python*/site-packages >"$$(echo $(@D)/lib/python*/site-packages)/tapwatch.pth"
	@touch $@

$(KAFKA_STREAMS): $(addprefix replay/bench/peers/kafka_streams/,pom.xml NoModel.java)
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/$(@D)"
	javac -cp '$(@D)/*' -d $(@D) $(lastword $^)

# The client of deploy/node/consumer.js, for its test. Needs Node and npm.
kafkajs: $(KAFKAJS)

$(KAFKAJS): deploy/node/package.json
	mkdir -p $(@D) && cp $< $(@D)
	npm install --silent --no-audit --no-fund --no-package-lock --ignore-scripts --prefix $(@D)
	@touch $@

kafka-jars: $(KAFKA_JARS)

$(KAFKA_JARS): deploy/kafka/pom.xml
	@command -v mvn >/dev/null || { echo 'Apache Kafka needs Java 17+ and Maven (mvn).' >&2; exit 1; }
	rm -rf $(@D)
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory="$(CURDIR)/$(@D)"
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"Tapwatch needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

# uv, because pip takes minutes over torch.
$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python \
		--constraint constraints.txt --editable '.[dev,msk]'
	@touch $@

# Numba caches the kernels beside their source, so that no later command waits for the compiler.
# It does not notice changes to what a kernel takes from another file, so the cache starts afresh.
$(COMPILED): $(INSTALLED) $(shell find detector streams -name '*.py')
	find detector streams -name '*.nb[ic]' -delete
	$(BIN)/python -m streams.worker.warmup
	@touch $@
