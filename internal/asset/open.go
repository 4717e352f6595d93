package asset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/corbel-iac/corbel/internal/proc"
	"github.com/corbel-iac/corbel/internal/value"
)

// Limits on what is read from a URI.
const (
	MaxRemoteSize = 512 << 20
	RemoteTimeout = 5 * time.Minute
)

// emptyHash is the SHA-256 of no bytes.
const emptyHash = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

var (
	errTooLarge  = fmt.Errorf("it is larger than the limit of %d MiB", MaxRemoteSize>>20)
	errNoContent = errors.New("only its hash is known")
)

// Open starts reading an asset's content. A relative path starts at dir.
func Open(ctx context.Context, v value.Value, dir string) (io.ReadCloser, error) {
	if v.Kind() != value.KindAsset {
		return nil, fmt.Errorf("expected an asset, found a value of kind %s", v.Kind())
	}
	content, err := open(ctx, v.Blob(), dir)
	if err != nil {
		return nil, explain(v, err, false)
	}
	return content, nil
}

// ReadAll returns an asset's content. A relative path starts at dir.
func ReadAll(ctx context.Context, v value.Value, dir string) ([]byte, error) {
	content, err := Open(ctx, v, dir)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, explain(v, err, false)
	}
	return data, nil
}

// explain says what could not be read. The cause may name a path or a host, so a secret gets none.
func explain(v value.Value, err error, secret bool) error {
	if !secret && !v.ContainsSecret() {
		return fmt.Errorf("cannot read the %s: %w", v.Kind(), err)
	}
	for _, harmless := range []error{fs.ErrNotExist, fs.ErrPermission, errTooLarge, context.DeadlineExceeded, context.Canceled} {
		if errors.Is(err, harmless) {
			return fmt.Errorf("cannot read the secret %s: %w", v.Kind(), harmless)
		}
	}
	return fmt.Errorf("cannot read the secret %s", v.Kind())
}

// stream is content being read. It ends with an error once its context does.
type stream struct {
	ctx context.Context
	io.ReadCloser
	size   int64 // negative if it is not known ahead
	remote bool
	read   int64
	cancel context.CancelFunc
}

func (s *stream) Read(p []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.ReadCloser.Read(p)
	if s.read += int64(n); s.remote && s.read > MaxRemoteSize {
		return 0, errTooLarge
	}
	return n, err
}

func (s *stream) Close() error {
	if s.cancel != nil {
		defer s.cancel()
	}
	return s.ReadCloser.Close()
}

func open(ctx context.Context, blob value.Blob, dir string) (*stream, error) {
	switch {
	case blob.Path != "":
		return openFile(ctx, locate(blob.Path, dir))
	case blob.URI != "":
		ctx, cancel := context.WithTimeout(ctx, RemoteTimeout)
		content, err := openURI(ctx, blob.URI)
		if err != nil {
			cancel()
			return nil, err
		}
		content.remote, content.cancel = true, cancel
		if content.size > MaxRemoteSize {
			content.Close()
			return nil, errTooLarge
		}
		return content, nil
	case blob.Text == "" && blob.Hash != "" && blob.Hash != emptyHash:
		return nil, errNoContent
	}
	return &stream{ctx: ctx, ReadCloser: io.NopCloser(strings.NewReader(blob.Text)), size: int64(len(blob.Text))}, nil
}

func locate(path, dir string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func openFile(ctx context.Context, path string) (*stream, error) {
	// Look first: opening a named pipe would block, and a device may never end.
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder, not a file", path)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &stream{ctx: ctx, ReadCloser: file, size: info.Size()}, nil
}

func openURI(ctx context.Context, uri string) (*stream, error) {
	address, err := url.Parse(uri)
	if err != nil {
		return nil, errors.New("its URI is malformed")
	}
	switch address.Scheme {
	case "http", "https":
		return download(ctx, address)
	case "file":
		if address.Host != "" && address.Host != "localhost" || address.Path == "" || address.RawQuery != "" || address.Fragment != "" {
			return nil, errors.New("a file URI must have the form file:///ABSOLUTE/PATH")
		}
		if runtime.GOOS == "windows" { // file:///C:/folder
			address.Path = strings.TrimPrefix(address.Path, "/")
		}
		return openFile(ctx, filepath.FromSlash(address.Path))
	}
	return nil, fmt.Errorf("the URI scheme %q is not supported: use http, https or file", address.Scheme)
}

const connectTimeout = 30 * time.Second

type envKey struct{}

// WithEnv has the downloads under ctx use the proxy that env names.
func WithEnv(ctx context.Context, env []string) context.Context {
	return context.WithValue(ctx, envKey{}, env)
}

func download(ctx context.Context, address *url.URL) (*stream, error) {
	// Credentials and queries often hold tokens.
	shown := url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid address", &shown)
	}
	env, _ := ctx.Value(envKey{}).([]string)
	client := http.Client{Transport: &http.Transport{Proxy: proc.Proxy(env), DisableKeepAlives: true, DialContext: (&net.Dialer{Timeout: connectTimeout}).DialContext, TLSHandshakeTimeout: connectTimeout}}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", &shown, errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("%s: the server answered %d %s", &shown, response.StatusCode, http.StatusText(response.StatusCode))
	}
	return &stream{ctx: ctx, ReadCloser: response.Body, size: response.ContentLength}, nil
}
