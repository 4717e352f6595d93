package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const secondQuestion = "Go ahead with this too? (yes/no) "

// surprised starts an update, and changes a file that the program reads after its preview.
// It returns at the second question, with the command `slow` waiting for the file `go`.
func surprised(t *testing.T, confirmation string) (s *session, dir string) {
	t.Parallel()
	dir = t.TempDir()
	const program = `name: app
runtime: yaml
resources:
  note: {type: local:File, properties: {filename: note.txt, content: {fn::readFile: source.txt}}%s}
`
	write(t, dir, "source.txt", "first")
	write(t, dir, "Pulumi.yaml", strings.Replace(program, "%s", "", 1))
	wantOutput(t, dir, exitDone, "2 created", "up", "--yes")
	write(t, dir, "Pulumi.yaml", strings.Replace(program, "%s", `, options: {dependsOn: ["${early}"]}`, 1)+`
  early: {type: command:local:Command, properties: {create: 'until [ -e started ]; do sleep 0.02; done'}}
  slow: {type: command:local:Command, properties: {create: 'touch started; until [ -e go ]; do sleep 0.02; done; echo wok""en'}}
  last: {type: local:File, properties: {filename: last.txt, content: "${slow.stdout}"}}
`)
	s = onTerminal(t, dir, "corbel", "up").expect(question)
	write(t, dir, "source.txt", "second")
	return s.press(confirmation).expect("beyond what the preview showed").expect(`"second"`).expect(secondQuestion), dir
}

func wantNote(t *testing.T, dir, want string) {
	t.Helper()
	if got := string(must(os.ReadFile(filepath.Join(dir, "note.txt")))); got != want {
		t.Errorf("the note holds %q, want %q", got, want)
	}
}

func TestOtherStepsGoOnUnseenDuringASecondQuestion(t *testing.T) {
	s, dir := surprised(t, "yes\n")
	write(t, dir, "go", "")
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		if _, err := os.Stat(filepath.Join(dir, "last.txt")); err == nil {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the question holds up the other steps")
		}
	}
	wantNote(t, dir, "first")
	s.press("what\n").expect(secondQuestion)
	if _, meanwhile, _ := strings.Cut(s.all, secondQuestion); meanwhile != "what\r\n"+secondQuestion {
		t.Errorf("the question was disturbed by %q", meanwhile)
	}
	s.press("yes\n").expect("woken").expect("Update complete").exits(exitDone)
	wantNote(t, dir, "second")
}

func TestTypingAheadDoesNotAnswerASecondQuestion(t *testing.T) {
	s, dir := surprised(t, "yes\nyes\n")
	write(t, dir, "go", "")
	s.press("no\n").expect("Update failed").exits(exitFailed)
	wantNote(t, dir, "first")
}

func TestInterruptAtASecondQuestionStopsTheRun(t *testing.T) {
	s, dir := surprised(t, "yes\n")
	s.press(ctrlC).expect("second Ctrl-C")
	write(t, dir, "go", "")
	s.expect("Update cancelled").exits(exitFailed)
	wantNote(t, dir, "first")
	wantOutput(t, dir, exitDone, "slow", "stack")
	wantOutput(t, dir, exitDone, "Nothing is in doubt", "recover")
}
