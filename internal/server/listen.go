package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"
)

// stopGrace is how long requests have to finish once the server is stopping.
const stopGrace = 30 * time.Second

// Serve answers requests until ctx ends, and then lets those that have begun finish. Leases stay
// in the store, so a running update goes on through another replica, or once this one is back.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	served := &http.Server{
		Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: maxHeaders,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- served.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	s.beginStop()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if served.Shutdown(grace) != nil {
		return errors.Join(fmt.Errorf("some requests had not finished after %v", stopGrace), served.Close())
	}
	return nil
}

// TLS serves the certificate in a pair of PEM files. It reads them again each minute, so that a
// renewed certificate needs no restart; while they do not fit, the earlier one stays.
func TLS(certificateFile, keyFile string) (*tls.Config, error) {
	current, err := tls.LoadX509KeyPair(certificateFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("reading the certificate %s and its key %s: %w", certificateFile, keyFile, err)
	}
	var mu sync.Mutex
	read := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(read) > time.Minute {
			read = time.Now()
			if renewed, err := tls.LoadX509KeyPair(certificateFile, keyFile); err == nil {
				current = renewed
			}
		}
		return new(current), nil
	}}, nil
}
