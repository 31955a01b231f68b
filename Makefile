# run, build, install and test need only Go, and npm for scripts. The other targets install what they need.

GOLANGCI_VERSION := 2.12.2
GOLANGCI := bin/golangci-lint-$(GOLANGCI_VERSION)
PLUGINS := $(patsubst plugins/src/%/main.go,plugins/%.wasm,$(wildcard plugins/src/*/main.go))
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
APT_INSTALL := $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends
DEBIAN_PACKAGES := wabt clang lld wasi-libc libclang-rt-dev-wasm32 rustc libstd-rust-dev-wasm32 chromium postgresql pgbouncer prometheus
DEBIAN_PACKAGES += $(if $(shell command -v npm),,npm)
NPM_PACKAGES := assemblyscript@0.28.20 @assemblyscript/wasi-shim@0.1.0
# Peers of the tests. Yosys is pinned to a build that uses no exceptions.
DEBIAN_PACKAGES += python3-aiosmtpd python3-requests python3-pg8000 python3-distutils python3-redis redis-server
NPM_PACKAGES += @yowasp/yosys@0.55.944 @esbuild/wasi-preview1@0.27.2
ZIG_VERSION := 0.15.2
# With WASCHED_TEST_ALL=1, the tests look here first.
TOOLS := bin/toolchains

export CGO_ENABLED := 0

SCRIPTS := internal/script
ENGINES := $(SCRIPTS)/engines/built/bridge.js
NODE_TOOLS := $(SCRIPTS)/node_modules/.bin
PYTHON_PACKAGES := ruff=0.16.9 mypy=2.3.0
PYTHON_TOOLS := bin/pylint/bin

.PHONY: run build install engines plugins test test-all race lint cross check bench fixtures packages toolchains

run: build plugins ## Run the example jobs
	bin/wasched run --listen 127.0.0.1:7070

build: engines ## Build bin/wasched
	go build -o bin/wasched ./cmd/wasched

install: engines ## Build it into $GOBIN, or else $GOPATH/bin
	go install ./cmd/wasched

engines: ## Fetch Python and JavaScript, for the build to embed; it goes on without them
	@command -v npm >/dev/null && $(MAKE) --no-print-directory --silent $(ENGINES) || test -f $(ENGINES) || \
		echo 'Python, JavaScript and TypeScript are left out of this build: npm could not fetch their engines. Install npm, and build again.' >&2

# npm checks each package against its hash in package-lock.json.
$(SCRIPTS)/node_modules/.package-lock.json: $(SCRIPTS)/package-lock.json
	cd $(SCRIPTS) && npm ci --omit=dev --ignore-scripts --no-audit --no-fund

$(ENGINES): $(SCRIPTS)/node_modules/.package-lock.json $(wildcard $(SCRIPTS)/javascript/guest/*.ts $(SCRIPTS)/engines/assemble/*.go)
	cd $(SCRIPTS) && go run ./engines/assemble

plugins: $(PLUGINS) ## Build the example plugins

.SECONDEXPANSION:
plugins/%.wasm: $$(wildcard plugins/src/$$*/*.go) $(wildcard sdk/go/*.go sdk/go/*/*.go)
	GOOS=wasip1 GOARCH=wasm go -C plugins/src/$* build -o ../../$*.wasm

test: engines ## Run the tests; those that need another program say so, and are skipped
	go test ./...

test-all: toolchains ## Install those programs, and allow no skip
	WASCHED_TEST_ALL=1 go test ./...
	WASCHED_TEST_ALL=1 go -C internal/bench test ./...
	go test -tags portable ./runtime # with the file handles of other systems

# The detector makes the WebAssembly compiler ten times slower, and that is not our code. Exempt no
# package that imports sync: the linker may pick its copy of sync.Map, which then gives false reports.
RACE := -race $(foreach p,ssa frontend backend/...,-gcflags='github.com/tetratelabs/wazero/internal/engine/wazevo/$(p)=-race=false')

race: export CGO_ENABLED := 1
race: packages ## Run the tests, and some of a cluster's, with the race detector
	go test $(RACE) ./...
	WASCHED_TEST_ALL=1 go test $(RACE) -run '^TestCluster$$/^(policies|handover|files)$$' ./cmd/wasched

lint: $(GOLANGCI) $(PYTHON_TOOLS)/ruff $(ENGINES) ## Run the type checkers and the linters
	go vet ./...
	$(GOLANGCI) run ./...
	cd internal/bench && go vet ./... && ../../$(GOLANGCI) run ./...
	$(PYTHON_TOOLS)/ruff check
	$(PYTHON_TOOLS)/mypy $(SCRIPTS)/python/guest
	$(PYTHON_TOOLS)/mypy sdk/python plugins/*.py examples/pipeline/plugins/*.py
	[ -x $(NODE_TOOLS)/tsc ] || npm --prefix $(SCRIPTS) ci --include=dev --ignore-scripts --no-audit --no-fund
	$(NODE_TOOLS)/biome lint --error-on-warnings
	$(NODE_TOOLS)/tsc -p $(SCRIPTS)
	$(NODE_TOOLS)/tsc --noEmit --checkJs --strict false --target esnext --lib esnext,dom internal/console/assets/live.js

cross: ## Compile for the other supported systems, unoptimized to save time
	GOOS=linux GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/wasched
	GOOS=darwin GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/wasched
	GOOS=windows GOARCH=amd64 go build -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/wasched

check: test-all race lint cross ## All that CI checks

bench: toolchains ## Measure against the peers; PARTS="start compute" picks some
	go -C internal/bench run . $(PARTS)

fixtures: packages ## Rebuild the committed .wasm files from their .wat
	git ls-files '*.wat' | while read -r wat; do \
		wat2wasm --enable-tail-call --no-check --debug-names "$$wat" -o "$${wat%.wat}.wasm" || exit; \
	done

# The tests start servers of their own, so a first PostgreSQL is installed without Debian's cluster "main",
# and the services that come with a first pgbouncer, prometheus and redis-server are turned off.
packages:
	@dpkg -s $(DEBIAN_PACKAGES) >/dev/null 2>&1 || { \
		services=$$(for name in pgbouncer prometheus redis-server; do dpkg -s $$name >/dev/null 2>&1 || echo $$name; done); \
		$(SUDO) apt-get update -qq && \
		{ [ -d /usr/lib/postgresql ] || { $(APT_INSTALL) postgresql-common && \
			echo 'create_main_cluster = false' | $(SUDO) tee -a /etc/postgresql-common/createcluster.conf >/dev/null; }; } && \
		$(APT_INSTALL) $(DEBIAN_PACKAGES) && \
		{ [ -z "$$services" ] || [ ! -d /run/systemd/system ] || $(SUDO) systemctl disable --now $$services; }; }

# Debian's rustc is linked, because one from rustup may come first on PATH and lack the target.
toolchains: packages $(ENGINES)
	@mkdir -p $(TOOLS) && ln -sf /usr/bin/rustc $(TOOLS)/rustc
	@[ "$$(cat $(TOOLS)/npm-packages 2>/dev/null)" = "$(NPM_PACKAGES)" ] || { \
		npm install --prefix $(TOOLS) --ignore-scripts --no-audit --no-fund --save-exact $(NPM_PACKAGES) && \
		echo "$(NPM_PACKAGES)" > $(TOOLS)/npm-packages; }
	@PATH="$(CURDIR)/$(TOOLS):$$PATH" zig version 2>/dev/null | grep -qF $(basename $(ZIG_VERSION)). || { \
		command -v micromamba >/dev/null || { echo "The tests need Zig $(ZIG_VERSION): put it on PATH, or install micromamba, which fetches it." >&2; exit 1; }; \
		micromamba create -q -y -p "$(CURDIR)/$(TOOLS)/conda" -c conda-forge zig=$(ZIG_VERSION) && ln -sf conda/bin/zig $(TOOLS)/zig; }

$(PYTHON_TOOLS)/ruff:
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p "$(CURDIR)/bin/pylint" -c conda-forge $(PYTHON_PACKAGES)
else
	python3 -m venv bin/pylint && $(PYTHON_TOOLS)/pip install -q $(subst =,==,$(PYTHON_PACKAGES))
endif

# Building it takes two minutes, which micromamba saves.
$(GOLANGCI):
ifneq ($(shell command -v micromamba),)
	micromamba create -q -y -p "$(CURDIR)/bin/linter" -c conda-forge golangci-lint=$(GOLANGCI_VERSION)
	cp bin/linter/bin/golangci-lint $@
else
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
	mv bin/golangci-lint $@
endif
