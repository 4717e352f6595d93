//go:build unix

package postgres

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/corbel-iac/corbel/internal/testenv"
)

func TestTLS(t *testing.T) {
	t.Parallel()
	server := testenv.StartPostgres(t, "fsync=off")
	lender := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	dir := administer(t, server, "SHOW data_directory")
	info, err := os.Stat(dir)
	must(t, err)
	for name, block := range map[string]*pem.Block{
		"server.crt": {Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}, "server.key": {Type: "PRIVATE KEY", Bytes: key},
	} {
		path := filepath.Join(dir, name)
		must(t, errors.Join(os.WriteFile(path, pem.EncodeToMemory(block), 0o600), os.Chown(path, int(info.Sys().(*syscall.Stat_t).Uid), -1)))
	}
	administer(t, server, "ALTER SYSTEM SET ssl = on")
	server.Crash()
	server.Restart()

	address := "postgres://postgres@" + server.Address() + "/postgres?sslmode=verify-full"
	_ = refuses(t, address, "certificate")
	must(t, connect(t, address, "PGSSLROOTCERT="+filepath.Join(dir, "server.crt")).Create(t.Context(), named("dev")))
}
