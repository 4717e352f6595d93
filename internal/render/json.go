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

// JSON is the display for scripts. It writes only to Options.Out, a stream in whole lines, and is
// safe for concurrent use.
type JSON struct {
	mu        sync.Mutex
	options   Options
	converter *Converter
	digest    *previewDigest // nil for a stream
	steps     []*event.Step  // of the digest
	pending   bytes.Buffer   // empty between calls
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
		for converted := range j.converter.Convert(e) {
			j.encode(converted, "", "")
			j.pending.WriteString("\n")
			j.flush(chunkSize)
		}
		j.flush(0)
	}
}

// Close writes the document or ends the stream, and reports the first write that failed.
func (j *JSON) Close() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.closed:
	case j.digest != nil:
		j.writeDigest()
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
		for converted := range j.converter.Convert(e) {
			entry := converted.Diagnostic
			entry.Message, entry.Prefix, entry.Color = entry.Prefix+entry.Message, "", ""
			d.Diagnostics = append(d.Diagnostics, entry)
		}
	case event.Ended:
		s := e.Summary
		j.steps, d.Duration, d.ChangeSummary = nil, s.Duration, changeCounts(s)
		d.Result, d.summaryExtras = s.Outcome, j.converter.summaryExtras(s)
		for _, step := range expand(s.Steps) {
			if step.Op != event.Same || step.Type == urn.StackType || isListed(step, j.options) {
				j.steps = append(j.steps, step)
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

// writeDigest converts one step at a time, so that a large document is never whole in memory.
func (j *JSON) writeDigest() {
	const indent = "    "
	rest := *j.digest
	j.pending.WriteString("{")
	if len(rest.Config) > 0 {
		j.pending.WriteString("\n" + indent + `"config": `)
		j.encode(rest.Config, indent, indent)
		j.pending.WriteString(",")
	}
	if len(j.steps) > 0 {
		lead := "\n" + indent + `"steps": [`
		for _, step := range j.steps {
			j.pending.WriteString(lead + "\n" + indent + indent)
			j.encode(j.previewStep(step), indent+indent, indent)
			j.flush(chunkSize)
			lead = ","
		}
		j.pending.WriteString("\n" + indent + "],")
	}
	j.flush(0)
	rest.Config = nil
	j.encode(rest, "", indent)
	j.pending.Next(len("{"))
	j.pending.WriteString("\n")
	j.flush(0)
}

// chunkSize is how much of a long answer is gathered for one write.
const chunkSize = 64 << 10

func (j *JSON) write(document any, indent string) {
	j.encode(document, "", indent)
	j.pending.WriteString("\n")
	j.flush(0)
}

// encode adds a document to what is pending, with no newline after it.
func (j *JSON) encode(document any, prefix, indent string) {
	encoder := json.NewEncoder(&j.pending)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	if err := encoder.Encode(document); err != nil {
		j.err = cmp.Or(j.err, err)
		return
	}
	j.pending.Truncate(j.pending.Len() - 1)
}

// flush writes what is pending, if that is more than least bytes.
func (j *JSON) flush(least int) {
	if j.pending.Len() > least {
		_, err := j.options.Out.Write(escapeUnsafe(j.pending.Bytes()))
		j.err = cmp.Or(j.err, err)
		j.pending.Reset()
	}
}

// escapeUnsafe escapes what JSON allows in a string and a terminal would act on.
func escapeUnsafe(text []byte) []byte {
	var safe []byte
	copied := 0
	for at := 0; at < len(text); {
		if text[at] < 0x7f { // the encoder has escaped the control characters among these
			at++
			continue
		}
		r, size := utf8.DecodeRune(text[at:])
		if isUnsafe(r) {
			safe, copied = append(safe, text[copied:at]...), at+size
			for _, unit := range utf16.AppendRune(nil, r) {
				safe = fmt.Appendf(safe, `\u%04x`, unit)
			}
		}
		at += size
	}
	if copied == 0 {
		return text
	}
	return append(safe, text[copied:]...)
}
