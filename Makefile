GOLANGCI_VERSION := v2.12.2
GOLANGCI := bin/golangci-lint-$(GOLANGCI_VERSION)

.PHONY: build test lint cross bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/corbel

# The tests install the real providers and tools that they need; see CONTRIBUTING.md.
test:
	go test -timeout 25m ./...

lint: $(GOLANGCI)
	go vet ./...
	$(GOLANGCI) run ./...
	go mod tidy -diff

$(GOLANGCI):
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)
	mv bin/golangci-lint $@

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -o dist/darwin-arm64/ ./cmd/corbel
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -o dist/windows-amd64/ ./cmd/corbel

bench:
	go test -run '^$$' -bench . -benchtime 3x -timeout 60m ./e2e
