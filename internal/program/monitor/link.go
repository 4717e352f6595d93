package monitor

import (
	"context"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/program/link"
	"github.com/corbel-iac/corbel/internal/urn"
)

// Ask implements link.Engine, and keeps track of how far the program has got.
func (s *service) Ask(ctx context.Context, request link.Request) (link.Response, error) {
	if request.Declare != nil {
		done, err := s.progress.declare()
		defer done()
		if err != nil {
			return link.Response{Problems: link.Remarks(err)}, nil
		}
		if request.Declare.Type == urn.StackType {
			s.progress.rooted.Store(true)
			s.progress.linked.Store(true)
		}
	}
	if request.Report != nil && request.Report.Severity == diag.Error {
		s.progress.loggedError.Store(true)
	}
	response, err := link.Local{Monitor: s.monitor, Dir: s.dir}.Ask(ctx, request)
	if request.Outputs != nil && request.Outputs.URN.QualifiedType() == urn.StackType && err == nil && response.Err() == nil {
		s.progress.exported.Store(true)
	}
	return response, err
}

// Linked reports whether the program uses package sdk.
func (s *Server) Linked() bool { return s.progress.linked.Load() }
