package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Encoding tells how data is encoded, by YAML's rule: a byte order mark, or else a zero byte
// in the first character, which is taken to be ASCII.
func Encoding(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case len(data) >= 2 && data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(data) >= 2 && data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return unicode.UTF8
}

// DecodeText turns UTF-8 or UTF-16 into UTF-8 with no byte order mark. Damaged text is
// refused, never patched.
func DecodeText(data []byte) ([]byte, error) {
	from := Encoding(data)
	if from == unicode.UTF8 || from == unicode.UTF8BOM {
		text := bytes.TrimPrefix(data, []byte("\xef\xbb\xbf"))
		if utf8.Valid(text) {
			return text, nil
		}
		line := 1
		for content := range bytes.Lines(text) {
			if !utf8.Valid(content) {
				break
			}
			line++
		}
		return nil, fmt.Errorf("line %d is not valid UTF-8", line)
	}
	// The decoder substitutes for what it cannot read, which shows on the way back.
	if text, err := from.NewDecoder().Bytes(data); err == nil && bytes.IndexByte(text, 0) < 0 {
		if back, err := from.NewEncoder().Bytes(text); len(text) == 0 || err == nil && bytes.Equal(back, data) {
			return text, nil
		}
	}
	return nil, errors.New("the text is neither valid UTF-8 nor valid UTF-16")
}

// UnixLines ends every line with a line feed alone.
func UnixLines(text []byte) []byte {
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}
