package migrate

import "fmt"

// funcChecksum stands for that of a function, whose code cannot be seen.
const funcChecksum = "go"

// Func describes a migration that is a Go function. Its steps are known only as it takes them.
func Func(name, description string) (*Migration, error) {
	number, _ := splitName(name + ".go")
	if number <= 0 {
		return nil, fmt.Errorf("a migration is named NUMBER-NAME, with a number from 1, and not %q", name)
	}
	return &Migration{Number: number, Name: name, Description: description, Checksum: funcChecksum}, nil
}

// IsFunc reports whether Func made the migration.
func (m *Migration) IsFunc() bool { return m.Checksum == funcChecksum }

// CallChecksum is the checksum of a step that a function takes. Ledgers hold its results, so it must never change.
func CallChecksum(kind string, arguments ...[]string) string {
	texts := []string{kind}
	for _, list := range arguments {
		texts = append(append(texts, fmt.Sprint(len(list))), list...)
	}
	return checksum(nil, texts...)
}

// FinishedFuncs describes the functions that the stack has had, for a caller that cannot have any itself.
func (l *Ledger) FinishedFuncs() (funcs []*Migration) {
	for _, entry := range l.Entries {
		if entry.Finished() && entry.Checksum == funcChecksum {
			funcs = append(funcs, &Migration{Number: entry.Number, Name: entry.Name, Checksum: funcChecksum})
		}
	}
	return funcs
}
