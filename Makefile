GOLANGCI_VERSION := 2.12.2
GOLANGCI_DIR := bin/golangci-$(GOLANGCI_VERSION)
GOLANGCI := $(GOLANGCI_DIR)/bin/golangci-lint
OXLINT_VERSION := 1.99.0
TYPESCRIPT_VERSION := 5.9.3
RUFF_VERSION := 0.17.8
MYPY_VERSION := 2.5.0
PYTHON_LINT := bin/ruff-$(RUFF_VERSION)-mypy-$(MYPY_VERSION)/bin

.PHONY: build test lint cross bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/corbel

# The tests install the real providers and tools that they need; see CONTRIBUTING.md.
# Many of them mostly wait, so more run at once than a small machine has cores. Vetting is left to lint.
test:
	go test -vet=off -timeout 60m -parallel 4 ./...

lint: $(GOLANGCI) $(PYTHON_LINT)/mypy
	go vet ./...
	$(GOLANGCI) run ./...
	go mod tidy -diff
	for script in internal/runtimes/nodejs/scripts/*.js; do node --check $$script || exit 1; done
	npx --yes oxlint@$(OXLINT_VERSION) --deny-warnings -D suspicious -A no-underscore-dangle -A consistent-function-scoping \
		internal/runtimes/nodejs/scripts internal/templates/files internal/codegen/typescript examples/*/*/index.ts internal/server/console
	npx --yes --package typescript@$(TYPESCRIPT_VERSION) tsc --project internal/server/console
	$(PYTHON_LINT)/ruff check --no-cache .
	$(PYTHON_LINT)/ruff format --no-cache --diff --exclude "*.md" .
	$(PYTHON_LINT)/mypy --strict --cache-dir bin/mypy-cache internal/runtimes/python/launch.py

# Compiling the linter takes minutes, so conda-forge's build comes first.
$(GOLANGCI):
	micromamba create -y -q -p $(CURDIR)/$(GOLANGCI_DIR) --override-channels -c conda-forge golangci-lint=$(GOLANGCI_VERSION) || \
		GOBIN=$(CURDIR)/$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)

$(PYTHON_LINT)/mypy:
	python3 -m venv --clear $(dir $(PYTHON_LINT))
	$(PYTHON_LINT)/python -m pip install -q ruff==$(RUFF_VERSION) mypy==$(MYPY_VERSION)

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build $(CROSS_FLAGS) -o dist/darwin-arm64/ ./cmd/corbel
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build $(CROSS_FLAGS) -o dist/windows-amd64/ ./cmd/corbel

# Flags go in BENCH, as in: make bench BENCH='--cases terraform --sizes 1000'
bench: build
	@CGO_ENABLED=0 go run -trimpath ./internal/bench $(BENCH)
