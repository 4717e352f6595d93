package terraform

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/proc"
)

// endpoint is where a provider says that it listens.
type endpoint struct {
	protocol, network, address string
	certificate                *x509.Certificate
}

// parseHandshake reads 1|PROTOCOL|NETWORK|ADDRESS|grpc|CERTIFICATE.
func parseHandshake(line string) (endpoint, error) {
	parts := strings.Split(strings.TrimSpace(line), "|")
	if len(parts) < 4 || parts[0] != "1" {
		return endpoint{}, fmt.Errorf("it printed %.200q in place of a handshake; is it a Terraform provider?", line)
	}
	at := endpoint{protocol: parts[1], network: parts[2], address: parts[3]}
	if (at.protocol != "5" && at.protocol != "6") || len(parts) < 5 || parts[4] != "grpc" {
		return at, fmt.Errorf("it speaks plugin protocol %.10q, and Corbel speaks 5 and 6 over gRPC", at.protocol)
	}
	address, err := netip.ParseAddrPort(at.address)
	if local := at.network == "unix" || (at.network == "tcp" && err == nil && address.Addr().IsLoopback()); !local {
		return at, fmt.Errorf("it listens on %.200q, which is neither a socket file nor a loopback address", at.address)
	}
	if len(parts) > 5 && parts[5] != "" {
		der, err := base64.RawStdEncoding.DecodeString(parts[5])
		if err == nil {
			at.certificate, err = x509.ParseCertificate(der)
		}
		if err != nil {
			return at, fmt.Errorf("its certificate is unreadable: %w", err)
		}
	}
	return at, nil
}

// socketFolder makes a private folder whose path leaves room for a socket's name.
func socketFolder(env []string) (string, error) {
	// The shortest limit on a socket's path is 103 bytes; the folder and the socket take 40.
	const longestParent = 60
	if runtime.GOOS == "windows" {
		return "", nil
	}
	if parent, _ := proc.Getenv(env, "TMPDIR"); filepath.IsAbs(parent) && len(parent) <= longestParent {
		if folder, err := os.MkdirTemp(parent, "corbel-"); err == nil {
			return folder, nil
		}
	}
	return os.MkdirTemp("/tmp", "corbel-")
}

// newCertificate makes the identity that one provider process will trust, and its PEM form.
func newCertificate() (*tls.Certificate, string, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, "", err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "localhost"}, DNSNames: []string{"localhost"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		IsCA:        true, BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, "", err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, string(text), nil
}

func mutualTLS(own *tls.Certificate, peer *x509.Certificate) *tls.Config {
	trusted := x509.NewCertPool()
	trusted.AddCert(peer)
	return &tls.Config{Certificates: []tls.Certificate{*own}, RootCAs: trusted, ServerName: "localhost", MinVersion: tls.VersionTLS12}
}
