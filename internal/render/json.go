package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"sync"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/corbel-iac/corbel/internal/event"
	"github.com/corbel-iac/corbel/internal/urn"
)

// JSON is the display for scripts. It writes only to Options.Out, and is safe for concurrent use.
type JSON struct {
	mu        sync.Mutex
	options   Options
	converter *Converter
	digest    *previewDigest // nil for a stream
	closed    bool
	err       error
}

// NewJSON makes a display that writes an EngineEvent per line or, with wholePreview, one
// document when it is closed.
func NewJSON(o Options, wholePreview bool) *JSON {
	j := &JSON{options: o, converter: NewConverter(o)}
	if j.converter.digest = wholePreview; wholePreview {
		j.digest = &previewDigest{Result: event.Failed}
	}
	return j
}

// Handle takes one event.
func (j *JSON) Handle(e event.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.closed:
	case j.digest != nil:
		j.collect(e)
	default:
		for _, converted := range j.converter.Convert(e) {
			j.write(converted, "")
		}
	}
}

// Close writes the document or ends the stream, and reports the first write that failed.
func (j *JSON) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.closed:
	case j.digest != nil:
		j.write(j.digest, "    ")
	default:
		j.write(j.converter.End(time.Now()), "")
	}
	j.closed = true
	return j.err
}

func (j *JSON) collect(e event.Event) {
	d := j.digest
	switch e := e.(type) {
	case event.Began:
		d.Config = j.converter.config(e.Config)
	case event.Message:
		for _, converted := range j.converter.Convert(e) {
			entry := converted.Diagnostic
			entry.Message, entry.Prefix, entry.Color = entry.Prefix+entry.Message, "", ""
			d.Diagnostics = append(d.Diagnostics, entry)
		}
	case event.Ended:
		s := e.Summary
		d.Steps, d.Duration, d.ChangeSummary = nil, s.Duration, changeCounts(s)
		d.Result, d.summaryExtras = s.Outcome, j.converter.summaryExtras(s)
		for _, step := range expand(s.Steps) {
			if step.Op != event.Same || step.Type == urn.StackType || isListed(step, j.options) {
				d.Steps = append(d.Steps, j.previewStep(step))
			}
		}
	}
}

func (j *JSON) previewStep(s *event.Step) previewStep {
	m := j.converter.metadata(s)
	if s.Refresh && s.Op == event.Same {
		m.Op = opRefresh
	}
	return previewStep{
		Op: m.Op, URN: m.URN, Provider: m.Provider, OldState: m.Old, NewState: m.New,
		DiffReasons: m.Diffs, ReplaceReasons: m.Keys, DetailedDiff: m.DetailedDiff, stepExtras: m.stepExtras,
	}
}

func (j *JSON) write(document any, indent string) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(document)
	if err == nil {
		_, err = j.options.Out.Write(escapeUnsafe(text.Bytes()))
	}
	j.err = cmp.Or(j.err, err)
}

// escapeUnsafe escapes what JSON allows in a string and a terminal would act on.
func escapeUnsafe(text []byte) (safe []byte) {
	for {
		at := bytes.IndexFunc(text, func(r rune) bool { return r != '\n' && isUnsafe(r) })
		if at < 0 {
			return append(safe, text...)
		}
		r, size := utf8.DecodeRune(text[at:])
		safe, text = append(safe, text[:at]...), text[at+size:]
		for _, unit := range utf16.AppendRune(nil, r) {
			safe = fmt.Appendf(safe, `\u%04x`, unit)
		}
	}
}
