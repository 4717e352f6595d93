package server_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/corbel-iac/corbel/internal/server"
	"github.com/corbel-iac/corbel/internal/server/servertest"
)

var rewrite = flag.Bool("rewrite", false, "rewrite "+descriptionFile)

const descriptionFile = "../../docs/openapi.json"

func TestTheDocumentedDescriptionIsTheServers(t *testing.T) {
	t.Parallel()
	service := servertest.Start(t, server.Options{})
	var served bytes.Buffer
	if err := json.Indent(&served, []byte(send(t, service, "GET /api/v1/openapi.json", nil, bearer(service.Admin)).body), "", " "); err != nil {
		t.Fatal(err)
	}
	if *rewrite {
		if err := os.WriteFile(descriptionFile, served.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if documented, err := os.ReadFile(descriptionFile); err != nil || !bytes.Equal(documented, served.Bytes()) {
		t.Errorf("%s is out of date (%v): run `go test ./internal/server -run Description -rewrite`", descriptionFile, err)
	}
}
