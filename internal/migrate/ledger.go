package migrate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/value"
)

const ledgerVersion = 1

// Status says where a stack stands with one migration.
type Status string

// The statuses. A ledger holds all but Pending.
const (
	Pending Status = "pending"
	// Started, Failed and InDoubt describe the step after those that are done. One that is in
	// doubt began, is not safe to repeat, and has no recorded end.
	Started Status = "started"
	Failed  Status = "failed"
	InDoubt Status = "in-doubt"
	Applied Status = "applied"
	// Baselined migrations count as applied, though their steps never ran on this stack.
	Baselined Status = "baselined"
)

// Ledger is what a stack remembers of its migrations.
type Ledger struct {
	Version int `json:"version"`
	// NeedsBaseline says that the state came from elsewhere, with no word of its migrations.
	NeedsBaseline bool `json:"needsBaseline,omitempty"`
	// Entries are in order. Only the last can be unfinished.
	Entries []Entry `json:"entries,omitempty"`
	// Config holds each key as the latest step to touch it left it.
	Config map[string]Setting `json:"config,omitempty"`
}

// Entry is one migration that has begun.
type Entry struct {
	Number int64     `json:"number"`
	Name   string    `json:"name"`
	Status Status    `json:"status"`
	Time   time.Time `json:"time"`
	// Checksum is set once it is finished. Until then Done has those of its steps, and Begun
	// that of the next, if that may have changed something.
	Checksum string   `json:"checksum,omitempty"`
	Done     []string `json:"done,omitempty"`
	Begun    string   `json:"begun,omitempty"`
}

// Finished reports whether nothing of the migration is left to do.
func (e Entry) Finished() bool { return e.Status == Applied || e.Status == Baselined }

// Setting is what a step made of a config key.
type Setting struct {
	Position
	// Value is a stored value, and is absent if the key was removed.
	Value json.RawMessage `json:"value,omitempty"`
}

// Position is a step, counted from 1, of a migration.
type Position struct {
	Migration int64 `json:"migration"`
	Step      int   `json:"step"`
}

// Compare orders positions.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Migration, other.Migration), cmp.Compare(p.Step, other.Step))
}

func (p Position) String() string { return fmt.Sprintf("%d/%d", p.Migration, p.Step) }

// Seen reads a position that String wrote into a config file. It is zero unless the stack has
// come that far: the file may be another stack's, or newer than a state that was restored.
func (l *Ledger) Seen(text string) (p Position) {
	_, err := fmt.Sscanf(text, "%d/%d", &p.Migration, &p.Step)
	if err != nil || !slices.ContainsFunc(l.Entries, func(e Entry) bool { return e.Number == p.Migration && (e.Finished() || len(e.Done) >= p.Step) }) {
		return Position{}
	}
	return p
}

// Decode reads a stored ledger. No data is an empty one.
func Decode(data []byte) (*Ledger, error) {
	ledger := &Ledger{}
	if len(data) == 0 {
		return ledger, nil
	}
	err := json.Unmarshal(data, ledger)
	if ledger.Version > ledgerVersion {
		return nil, fmt.Errorf("reading the stack's migrations: %w", diag.NewerFormat{Found: ledger.Version, Known: ledgerVersion})
	}
	if err = cmp.Or(err, ledger.check()); err != nil {
		return nil, fmt.Errorf("the ledger of migrations is damaged: %w", err)
	}
	return ledger, nil
}

func (l *Ledger) check() error {
	if l.Version != ledgerVersion {
		return errors.New("it has no version")
	}
	for i, entry := range l.Entries {
		if !slices.Contains([]Status{Started, Failed, InDoubt, Applied, Baselined}, entry.Status) {
			return fmt.Errorf("%s has the unknown status %q", entry.Name, entry.Status)
		}
		if i > 0 && (!l.Entries[i-1].Finished() || l.Entries[i-1].Number >= entry.Number) {
			return fmt.Errorf("%s is out of order", entry.Name)
		}
	}
	return nil
}

// Encode gives the ledger as it is stored.
func (l *Ledger) Encode() json.RawMessage {
	l.Version = ledgerVersion
	data, _ := json.Marshal(l) // its raw parts were decoded or encoded as JSON
	return data
}

// Recode puts the ledger's secrets under another key.
func (l *Ledger) Recode(from, to value.Codec) error {
	for key, setting := range l.Config {
		if setting.Value == nil {
			continue
		}
		v, err := from.Decode(setting.Value)
		if err == nil {
			setting.Value, err = to.Encode(v)
		}
		if l.Config[key] = setting; err != nil {
			return fmt.Errorf("the config %s that a migration set: %w", key, err)
		}
	}
	return nil
}

// LatestSetting is the last step that touched the config, or zero.
func (l *Ledger) LatestSetting() (latest Position) {
	for setting := range maps.Values(l.Config) {
		if setting.Compare(latest) > 0 {
			latest = setting.Position
		}
	}
	return latest
}

// Find gives a migration's entry, which is Pending if the ledger has none.
func (l *Ledger) Find(m *Migration) Entry {
	at, found := slices.BinarySearchFunc(l.Entries, m.Number, func(e Entry, number int64) int { return cmp.Compare(e.Number, number) })
	if !found || (l.Entries[at].Name != m.Name && l.Entries[at].leftNoTrace()) {
		return Entry{Number: m.Number, Name: m.Name, Status: Pending}
	}
	return l.Entries[at]
}

// Unfinished is the entry of the migration that has begun and not ended, or nil.
func (l *Ledger) Unfinished() *Entry {
	if last := len(l.Entries) - 1; last >= 0 && !l.Entries[last].Finished() {
		return &l.Entries[last]
	}
	return nil
}

// leftNoTrace reports whether the migration failed before it changed anything.
func (e Entry) leftNoTrace() bool { return !e.Finished() && len(e.Done) == 0 && e.Begun == "" }

// Put records an entry, in place of any that is unfinished.
func (l *Ledger) Put(entry Entry) {
	if l.Unfinished() != nil {
		l.Entries = l.Entries[:len(l.Entries)-1]
	}
	entry.Time = time.Now().UTC()
	l.Entries = append(l.Entries, entry)
}

// Advance records that the unfinished migration's next step, which has this checksum, is done.
func (l *Ledger) Advance(m *Migration, checksum string) {
	entry := l.Find(m)
	entry.Status, entry.Begun, entry.Done = Started, "", append(entry.Done, checksum)
	l.Put(entry)
}

// Finish records that a migration needs no more.
func (l *Ledger) Finish(m *Migration, how Status) {
	l.Put(Entry{Number: m.Number, Name: m.Name, Status: how, Checksum: m.Checksum})
}

// Outstanding lists the migrations that are not finished. Its problems are the ways in which
// the files contradict the ledger.
func (l *Ledger) Outstanding(migrations []*Migration) (outstanding []*Migration, problems diag.List) {
	byNumber := map[int64]*Migration{}
	for _, m := range migrations {
		byNumber[m.Number] = m
	}
	var last Entry
	for _, entry := range l.Entries {
		if !entry.leftNoTrace() {
			problems, last = append(problems, entry.contradictions(byNumber[entry.Number])...), entry
		}
	}
	for _, m := range migrations {
		entry := l.Find(m)
		if entry.Finished() {
			continue
		}
		if outstanding = append(outstanding, m); m.Number < last.Number {
			problems = append(problems, diag.Errorf(m.Pos, "this migration is pending, but the stack has had %s, which comes after it", last.Name).
				WithHint("Give it a number after the last."))
		}
	}
	return outstanding, problems
}

func (e Entry) contradictions(m *Migration) (problems diag.List) {
	const restore = "Restore it from version control, and put any change in a new migration."
	switch {
	case m == nil && e.Checksum == funcChecksum:
		return diag.List{diag.Errorf(diag.Pos{}, "the stack has had the migration %s, which is not among this program's functions", e.Name).
			WithHint("It was removed, or this program is older than the stack.")}
	case m == nil:
		return diag.List{diag.Errorf(diag.Pos{}, "the stack has had the migration %s, which is not in %s/", e.Name, Folder).
			WithHint("It was removed, or this checkout is older than the stack. Restore the file from version control.")}
	case m.Name != e.Name:
		return diag.List{diag.Errorf(m.Pos, "the stack has had another migration with this number, %s", e.Name).
			WithHint("If this is that one, give it its old name. Otherwise restore that one, and give this a number after the last.")}
	case e.Finished() && m.Checksum != e.Checksum:
		return diag.List{diag.Errorf(m.Pos, "this migration, or a script that it names, was edited after it was applied").WithHint(restore)}
	case m.IsFunc(): // its steps are compared as it takes them
		return nil
	case len(m.Steps) < len(e.Done):
		return diag.List{diag.Errorf(m.Pos, "the stack has done %s of this migration, which now has fewer", diag.Count(len(e.Done), "step")).WithHint(restore)}
	}
	for i, checksum := range e.Done {
		if m.Steps[i].Checksum != checksum {
			problems = append(problems, diag.Errorf(m.Steps[i].Pos, "step %d, or a script that it names, was edited after it was done", i+1).
				WithHint("Restore it. Only steps from %d on can still change.", len(e.Done)+1))
		}
	}
	return problems
}
