// Package notes is a whole provider: it keeps notes, as files in a folder.
package notes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/corbel-iac/corbel/provider"
	"github.com/corbel-iac/corbel/sdk"
)

// Package is what a plugin serves, or an application gives to Corbel.
var Package = provider.Package{
	Name:    "notes",
	Version: "1.0.0",
	Members: []provider.Member{note.Member(), countWords.Member(), provider.Component(Notebook)},
}

// Config is the provider's settings.
type Config struct {
	Folder string `corbel:"folder,replace" doc:"The folder that holds the notes, as an absolute path."`

	root *os.Root
}

// Connect opens the folder.
func (c *Config) Connect(context.Context) (err error) {
	c.root, err = os.OpenRoot(c.Folder)
	return err
}

// Close closes it.
func (c *Config) Close() error { return c.root.Close() }

// NoteArgs declare a note.
type NoteArgs struct {
	Title string `corbel:"title,replace" doc:"The note's title, which names its file."`
	Text  string `corbel:"text,optional" doc:"What it says."`
}

// NoteState is what else there is to know of a note.
type NoteState struct {
	Path string `corbel:"path,replace" doc:"Where its file is."`
	Size int    `doc:"Its length in bytes."`
}

type noteObject = provider.Object[NoteArgs, NoteState]

func (c *Config) stateOf(args NoteArgs) NoteState {
	return NoteState{Path: filepath.Join(c.Folder, args.Title), Size: len(args.Text)}
}

func goneIfMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return provider.ErrNotFound
	}
	return err
}

var note = provider.Resource[Config, NoteArgs, NoteState]{
	Token:       "notes:Note",
	Doc:         "A note.",
	DeleteFirst: true,
	Check: func(args NoteArgs) error {
		if args.Title == "" || strings.ContainsAny(args.Title, `/\`) {
			return errors.New("a title is not empty, and has no slash")
		}
		return nil
	},
	Create: func(_ context.Context, c *Config, args NoteArgs) (string, NoteState, error) {
		file, err := c.root.OpenFile(args.Title, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return "", NoteState{}, err
		}
		_, err = file.WriteString(args.Text) // the file exists by now, so its ID goes with any error
		return args.Title, c.stateOf(args), errors.Join(err, file.Close())
	},
	Read: func(_ context.Context, c *Config, known noteObject) (noteObject, error) {
		text, err := c.root.ReadFile(known.ID)
		args := NoteArgs{Title: known.ID, Text: string(text)}
		return noteObject{ID: known.ID, Args: args, State: c.stateOf(args)}, goneIfMissing(err)
	},
	Update: func(_ context.Context, c *Config, old noteObject, args NoteArgs) (NoteState, error) {
		return c.stateOf(args), c.root.WriteFile(old.ID, []byte(args.Text), 0o600)
	},
	Delete: func(_ context.Context, c *Config, old noteObject) error {
		return goneIfMissing(c.root.Remove(old.ID))
	},
}

type countArgs struct {
	Text string `doc:"Any text."`
}

type count struct {
	Words int `doc:"How many words it has."`
}

var countWords = provider.Function[struct{}, countArgs, count]{
	Token: "notes:countWords",
	Doc:   "Counts the words of a text.",
	Call: func(_ context.Context, _ *struct{}, args countArgs) (count, error) {
		return count{len(strings.Fields(args.Text))}, nil
	},
}

// NotebookArgs declare a notebook.
type NotebookArgs struct {
	Pages  int                `doc:"How many pages it has."`
	Header sdk.Output[string] `doc:"What each page starts with."`
}

// NotebookOutputs are what a notebook gives.
type NotebookOutputs struct {
	sdk.Resource
	Paths sdk.Output[[]string] `doc:"The pages' files."`
}

// Notebook is a component.
var Notebook = sdk.Component[NotebookArgs, NotebookOutputs]{
	Token: "notes:Notebook",
	Doc:   "Numbered notes with one header.",
	Build: func(ctx *sdk.Context, name string, args NotebookArgs) (NotebookOutputs, error) {
		if args.Pages < 1 {
			return NotebookOutputs{}, errors.New("a notebook has at least one page")
		}
		var paths []sdk.Output[string]
		for number := 1; number <= args.Pages; number++ {
			title := fmt.Sprintf("%s-%d", name, number)
			page := sdk.New[sdk.Resource](ctx, "notes:Note", title, map[string]any{"title": title, "text": sdk.Sprintf("%s, page %d", args.Header, number)})
			paths = append(paths, sdk.OutputOf[string](page, "path"))
		}
		return NotebookOutputs{Paths: sdk.All(paths...)}, nil
	},
}
