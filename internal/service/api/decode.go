package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Decode reads a request. A field that it does not know is refused, since it would be ignored.
func Decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", strings.TrimSuffix("the body's "+wrong.Field, "'s "), wrong.Value)
	}
	switch {
	case err != nil && strings.HasPrefix(err.Error(), "json: unknown field"):
		return fmt.Errorf("the body has the %s; if the client is a newer Corbel, upgrade the service", strings.TrimPrefix(err.Error(), "json: "))
	case err != nil:
		return fmt.Errorf("the body is not the JSON that this route takes: %w", err)
	case decoder.More():
		return errors.New("the body goes on after its JSON")
	}
	return nil
}

// CheckText refuses a text of more than limit bytes, or with what no line of text has.
func CheckText(what, text string, limit int) error {
	if len(text) > limit || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return Errorf(BadRequest, "%s may have up to %d bytes of UTF-8, and no control characters", what, limit)
	}
	return nil
}
