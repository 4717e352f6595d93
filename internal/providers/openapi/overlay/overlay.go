// Package overlay reads the file that corrects what is inferred from a specification. Whether
// its names match anything is for inference to say.
package overlay

import (
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/providers/openapi/api"
)

// Version is the newest format.
const Version = 1

// None stands for an operation or a field that there is not.
const None = "none"

// Overlay is a whole file. Its lists are in the file's order.
type Overlay struct {
	BaseURL string
	// Dialect is nil unless the file gives one.
	Dialect   *api.Dialect
	Resources []*Resource
	Functions []*Function
}

// Word is a piece of text and its place. One that the file leaves out has no Text.
type Word struct {
	Text string
	Pos  diag.Pos
}

// Resource corrects one type.
type Resource struct {
	// Target is a type's name, or a path.
	Target, Name    Word
	Exclude, Resend bool
	// Creates, Read, Update and Delete read "METHOD PATH". The last two may be None.
	Creates              []Word
	Read, Update, Delete Word
	Keys                 []Key
	// These are properties, with dots between the parts.
	Replace, InPlace, Sets, Secret, WriteOnly, ReadOnly []Word
	ReadAt                                              []Mapping
}

// Key says where a path parameter's value comes from.
type Key struct {
	Param   Word
	Sources []Source
}

// Source is an input, or else a field of the response, with dots between the parts.
type Source struct {
	Word
	IsInput bool
}

// Mapping says which field of the response holds an input. Field may be None.
type Mapping struct{ Input, Field Word }

// Function corrects one function.
type Function struct {
	Target Word
	// Paging is nil if the function is to make one request only.
	Paging *Paging
}

// Paging names query parameters, and fields with dots between the parts.
type Paging struct{ Items, Page, Offset, NextLink, NextToken, TokenParam Word }
