package awsapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
)

// maxAnswer bounds what is read into memory.
const maxAnswer = 4 << 30

// Request must be safe to send more than once.
type Request struct {
	// Service is the name that is signed, such as "s3" or "kms".
	Service, Method string
	// URL is the service's endpoint if nil.
	URL    *url.URL
	Header http.Header
	Body   []byte
	// Patience is how long after the first failure attempts go on: 3 seconds if zero.
	Patience time.Duration
}

// Response is an answer of any status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// Do signs and sends a request. It tries again after a broken connection and after an answer
// that asks for that, and in the end returns the last outcome.
func (c *Client) Do(ctx context.Context, r Request) (_ *Response, err error) {
	if r.URL == nil {
		if r.URL, _, err = c.Endpoint(r.Service); err != nil {
			return nil, err
		}
	}
	var giveUp time.Time
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		keys, err := c.credentials.Retrieve(ctx)
		if errors.Is(err, ErrNoCredentials) {
			return nil, errors.Unwrap(err) // without the cache's preamble
		} else if err != nil {
			return nil, fmt.Errorf("getting AWS credentials: %w", err)
		}
		response, err := c.send(ctx, r, keys)
		if giveUp.IsZero() {
			giveUp = time.Now().Add(cmp.Or(r.Patience, 3*time.Second))
		}
		if !mayPass(response, err) || time.Now().After(giveUp) {
			return response, err
		}
		select {
		case <-ctx.Done():
			return nil, cmp.Or(err, ctx.Err())
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

func mayPass(response *Response, err error) bool {
	if err != nil {
		return !errors.As(err, new(*tls.CertificateVerificationError)) && !errors.Is(err, http.ErrSchemeMismatch)
	}
	switch response.Status {
	case http.StatusBadRequest, http.StatusConflict:
		for _, code := range []string{"ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "Throttling"} {
			if bytes.Contains(response.Body, []byte(code)) {
				return true
			}
		}
	case http.StatusTooManyRequests, http.StatusRequestTimeout:
		return true
	}
	return response.Status >= 500 && response.Status != http.StatusNotImplemented
}

func (c *Client) send(ctx context.Context, r Request, keys aws.Credentials) (*Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL.String(), bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, r.Header)
	sum := sha256.Sum256(r.Body)
	digest := hex.EncodeToString(sum[:])
	if r.Service == "s3" {
		request.Header.Set("X-Amz-Content-Sha256", digest)
	}
	escaping := func(o *v4.SignerOptions) { o.DisableURIPathEscaping = r.Service == "s3" }
	if err := c.signer.SignHTTP(ctx, keys, request, digest, r.Service, c.signingRegion(), time.Now(), escaping); err != nil {
		return nil, err
	}
	answer, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s: %w", r.URL.Host, errors.Unwrap(err))
	}
	defer answer.Body.Close()
	body, err := io.ReadAll(io.LimitReader(answer.Body, maxAnswer))
	if err == nil && int64(len(body)) == maxAnswer {
		err = errors.New("it is longer than 4 GiB")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the answer of %s: %w", r.URL.Host, err)
	}
	return &Response{Status: answer.StatusCode, Header: answer.Header, Body: body}, nil
}
