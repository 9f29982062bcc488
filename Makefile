PYTHON ?= python3
BIN := .venv/bin

# CI starts from nothing each time, and uv is several times quicker. People get pip, with their own settings.
# Most modules are never imported, so compiling them all would only double pip's time.
ifdef CI
INSTALL := $(BIN)/pip install --quiet uv==0.13.15 && $(BIN)/uv pip install --system-certs --python $(BIN)/python
else
INSTALL := $(BIN)/pip install --no-compile --disable-pip-version-check
endif
INSTALL += --quiet --constraint constraints.txt --editable

.PHONY: install shopify-schema demo test quick live lint event-schemas check-deploy check-alerts simulate simulate-staff chaos cross-check paypal-schemas upgrade histories stored-database tau2 uci woocommerce recall tsa bench bench-import years

install: .venv/installed

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# The product alone, without the extras and the development tools.
.venv/runnable: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) '.[dev]'
	touch .venv/runnable $@

# Shopify's own schema, which the simulator executes against. It is not ours to keep in the repository.
SHOPIFY_SCHEMA := .venv/shopify/admin_2026-10.json.gz

shopify-schema: $(SHOPIFY_SCHEMA)

$(SHOPIFY_SCHEMA):
	mkdir -p $(@D)
	npm pack --silent --pack-destination $(@D) @shopify/dev-mcp@1.16.0
	tar --extract --file $(@D)/shopify-dev-mcp-1.16.0.tgz --directory $(@D) --strip-components 3 package/dist/data/$(@F)
	rm $(@D)/shopify-dev-mcp-1.16.0.tgz

demo: .venv/runnable
	$(BIN)/refund-ledger demo

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

# For everyday work: the rules, stored formats, paying through Stripe's SDK on PostgreSQL, and the manual's links.
quick: install
	$(BIN)/pytest --numprocesses 2 --dist worksteal --ignore-glob '*/test_properties.py' \
		tests/payments/test_sending.py tests/store/test_record.py tests/workflows/test_replay.py \
		tests/domain tests/events tests/test_manual_links.py

# Against the services' own test modes. Each suite is skipped unless its LIVE_ variables are set.
live: install
	$(BIN)/pytest --verbose tests/live

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Run it after changing an event, or a model inside one. It refuses a change that would not read old data.
event-schemas: install
	$(BIN)/python -m tests.events.regenerate

# Needs no Docker engine and no cluster. The example's empty values are filled in for the check.
COMPOSE ?= docker-compose

check-deploy:
	env $$(sed -n 's/=$$/=example/p' deploy/env.example) $(COMPOSE) --file deploy/compose.yaml --profile '*' config --quiet
	kubectl kustomize deploy/kubernetes >/dev/null

# promtool is in Debian's package `prometheus`.
check-alerts:
	promtool check config deploy/prometheus/prometheus.yml
	promtool test rules deploy/prometheus/alerts_test.yml

# Long campaigns, outside CI. docs/development.md describes each.

HISTORIES ?= 100000
REFUNDS ?= 1000
RUNS ?= 40
SEED ?= 0
CONNECTED ?= 0

simulate: install
	$(BIN)/python -m tests.campaigns.simulate $(HISTORIES) $(SEED) $(SERVICE)

simulate-staff: install
	$(BIN)/python -m tests.campaigns.simulate_staff $(HISTORIES) $(SEED) $(CONNECTED)

chaos: install
	$(BIN)/python -m tests.campaigns.chaos $(REFUNDS) $(SEED) $(SERVICE)

cross-check: install
	npm install --silent --no-save --prefix .venv/stripe-mock stripe-stateful-mock@0.0.16
	NODE_PATH=.venv/stripe-mock/node_modules $(BIN)/pytest -v tests/campaigns/cross_check.py

paypal-schemas: install
	$(BIN)/python -m tests.campaigns.paypal_schemas $(DATA)

upgrade: install
	$(BIN)/pytest --capture=no tests/campaigns/upgrade.py

histories: install
	$(BIN)/pytest tests/campaigns/record_histories.py

stored-database: install
	$(BIN)/pytest --capture=no tests/campaigns/record_database.py

tau2: install
	$(BIN)/python -m tests.campaigns.tau2 $(DATA)

uci: install
	$(BIN)/python -m tests.campaigns.uci $(DATA)

woocommerce: install
	$(BIN)/python -m tests.campaigns.woocommerce $(DATA)

bench: install
	$(BIN)/python -c "import dbos" 2>/dev/null || $(BIN)/pip install --quiet --constraint constraints.txt --editable '.[bench]'
	$(BIN)/python -m benchmarks $(ONLY)

bench-import: install
	$(BIN)/python -m benchmarks.importing

recall: install
	$(BIN)/python -m tests.campaigns.recall

.PHONY: screening screening-head

screening: install
	$(BIN)/python -m benchmarks.screening.model $(DATA)

screening-head: install
	$(BIN)/refund-ledger screening train --out src/refund_ledger/screening/built_in/head.json

tsa: install
	$(BIN)/python -m tests.campaigns.tsa $(DATA)

years: install
	$(BIN)/python -m tests.campaigns.years $(RUNS) $(SEED) $(PARTS)
