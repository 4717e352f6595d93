version: "2"
run:
  timeout: 15m
linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert, unparam]
  settings:
    errcheck:
      # Output to a terminal has nowhere to report its own failure.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    depguard:
      # Imports point one way, toward the vocabulary; docs/architecture.md has the map.
      rules:
        everywhere:
          deny:
            - {pkg: github.com/pulumi/pulumi/pkg, desc: only Pulumi's wire definitions may be imported}
            - {pkg: github.com/pulumi/pulumi/sdk/v3/go, desc: only Pulumi's wire definitions may be imported}
        vocabulary:
          files: ["**/internal/value/*.go", "**/internal/urn/*.go", "**/internal/schema/*.go", "**/internal/diag/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/corbel-iac/corbel/internal/urn
            - github.com/corbel-iac/corbel/internal/value
            - github.com/corbel-iac/corbel/internal/diag
        no-io:
          files: ["**/internal/state/*.go", "**/internal/plan/*.go", "**/internal/diff/*.go", "!$test"]
          deny:
            - {pkg: os, desc: this package does no I/O}
            - {pkg: net, desc: this package does no I/O}
            - {pkg: github.com/corbel-iac/corbel/internal/engine, desc: imports point toward the vocabulary}
            - {pkg: github.com/corbel-iac/corbel/internal/journal, desc: imports point toward the vocabulary}
        core:
          files: ["**/internal/state/*.go", "**/internal/plan/*.go", "**/internal/engine/*.go", "!$test"]
          deny:
            - {pkg: github.com/corbel-iac/corbel/internal/providers/, desc: the engine knows no protocol}
            - {pkg: github.com/corbel-iac/corbel/internal/program/, desc: the engine knows no language}
            - {pkg: github.com/corbel-iac/corbel/internal/store, desc: the engine knows no database}
            - {pkg: github.com/corbel-iac/corbel/internal/render, desc: the engine only emits events}
        edges:
          files: ["**/internal/providers/**", "**/internal/program/**", "**/internal/store/**", "**/internal/render/**", "!$test"]
          deny:
            - {pkg: github.com/corbel-iac/corbel/internal/engine, desc: the engine calls these packages and they never call it}
        internal:
          files: ["**/internal/**", "!**/internal/cli/**", "!**/internal/worker/**", "!**/internal/bench/tenants/**", "!$test"]
          deny:
            - {pkg: github.com/corbel-iac/corbel$, desc: only the CLI calls the embedding API}
            - {pkg: github.com/corbel-iac/corbel/internal/cli, desc: nothing calls the CLI}
        cli:
          files: ["**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/corbel-iac/corbel/internal/engine, desc: the CLI goes through the root package}
            - {pkg: github.com/corbel-iac/corbel/internal/journal, desc: the CLI goes through the root package}
            - {pkg: github.com/corbel-iac/corbel/internal/store, desc: the CLI goes through the root package}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
