package webhook

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const secretPrefix = "whsec_"

func newSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // it never fails
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// signature is that of the Standard Webhooks specification.
func signature(secret, message, timestamp string, body []byte) string {
	key, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix)) // newSecret made it
	mac := hmac.New(sha256.New, key)
	fmt.Fprintf(mac, "%s.%s.%s", message, timestamp, body)
	return "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
}

// transportFor uses no proxy, which would hide the address, and keeps no connection, which another webhook could get.
func (r *Registry) transportFor(internal bool) *http.Transport {
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkAddress(dialled.Addr(), internal)
	}}
	return &http.Transport{DialContext: dialer.DialContext, TLSClientConfig: r.trust, DisableKeepAlives: true, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10}
}

// outcome is that of one attempt, which succeeded if it has no problem.
type outcome struct {
	answer  int
	problem string
}

// post makes one attempt. It follows no redirect, and reads nothing of the answer but its status.
func (r *Registry) post(ctx context.Context, to hook, message string, body []byte) outcome {
	ctx, cancel := context.WithTimeout(ctx, r.timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.url, bytes.NewReader(body))
	if err != nil {
		return outcome{problem: "the URL is malformed"}
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "corbel")
	request.Header.Set("Webhook-Id", message)
	request.Header.Set("Webhook-Timestamp", timestamp)
	request.Header.Set("Webhook-Signature", signature(to.secret, message, timestamp, body))
	transport := r.transportFor(to.Internal)
	defer transport.CloseIdleConnections() // also a dial that the timeout has left behind
	response, err := transport.RoundTrip(request)
	if err != nil && ctx.Err() != nil {
		return outcome{problem: fmt.Sprintf("no answer within %v", r.timeout)}
	} else if err != nil {
		return outcome{problem: explain(err)}
	}
	_ = response.Body.Close() // it is not read
	switch status := response.StatusCode; status / 100 {
	case 2:
		return outcome{answer: status}
	case 3:
		return outcome{status, fmt.Sprintf("the status %d, and no redirect is followed", status)}
	default:
		return outcome{status, fmt.Sprintf("the status %d", status)}
	}
}

// explain uses no error's own text, which may quote the URL or what the target sent.
func explain(err error) string {
	refused, isRefused := errors.AsType[refusedAddress](err)
	operation, isOperation := errors.AsType[*net.OpError](err)
	switch {
	case isRefused:
		return refused.Error()
	case errors.As(err, new(*net.DNSError)):
		return "the host's name cannot be resolved"
	case isOperation && operation.Op == "dial":
		return "the host takes no connection"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the host's certificate cannot be verified"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "the host does not speak TLS"
	}
	return "the connection broke, or the answer was not HTTP"
}
