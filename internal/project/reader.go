package project

import (
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

// reader takes the parts of a project from a tree.
type reader struct{ yamldoc.Reader }

func readerWith(problems diag.List) reader { return reader{yamldoc.Reader{Found: problems}} }
