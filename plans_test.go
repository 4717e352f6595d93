package corbel_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/corbel-iac/corbel"
)

// keepers is a random program: for each resource, a map that forces its replacement.
type keepers []map[string]string

func (k keepers) edited(random *rand.Rand) keepers {
	next := make(keepers, 1+random.IntN(5))
	for i := range next {
		if i < len(k) && random.IntN(2) == 0 {
			next[i] = k[i]
			continue
		}
		next[i] = map[string]string{"plain": fmt.Sprint(random.IntN(3))}
		if i > 0 && random.IntN(2) == 0 {
			next[i]["link"] = fmt.Sprintf("${r%d.id}", random.IntN(i))
		}
	}
	return next
}

// project takes one of its inputs from a data file, so that only the values can give a change away.
func (k keepers) project(fromFile int) []byte {
	resources := map[string]any{}
	for i, own := range k {
		entries := map[string]any{}
		for key, text := range own {
			entries[key] = text
		}
		if i == fromFile {
			entries["file"] = map[string]string{"fn::readFile": "data.txt"}
		}
		resources[fmt.Sprint("r", i)] = map[string]any{"type": "random:RandomPet", "properties": map[string]any{"keepers": entries}}
	}
	data, _ := json.Marshal(map[string]any{"name": "shop", "runtime": "yaml", "resources": resources})
	return data
}

func TestAPlanAppliesUnlessAnInputChanged(t *testing.T) {
	for seed := range uint64(20) {
		random, dir := rand.New(rand.NewPCG(seed, 4)), t.TempDir()
		write := func(name string, content []byte) {
			if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		up := func(options corbel.RunOptions) error {
			w, err := corbel.Open(corbel.Options{Dir: dir, Env: []string{"CORBEL_HOME=" + filepath.Join(dir, ".home")}})
			if err != nil {
				t.Fatal(err)
			}
			defer w.Close()
			s, err := w.Stack(t.Context(), "", corbel.StackOptions{CreateFirst: true})
			if err == nil {
				_, err = s.Up(t.Context(), options)
			}
			return err
		}
		var program keepers
		for round := range 4 {
			program = program.edited(random)
			write("Pulumi.yaml", program.project(random.IntN(len(program))))
			write("data.txt", []byte("planned"))
			var saved *corbel.Plan
			if err := up(corbel.RunOptions{PreviewOnly: true, SavePlan: func(made *corbel.Plan) (err error) {
				saved, err = corbel.ReadPlan("plan", bytes.NewReader(made.Bytes()))
				return err
			}}); err != nil {
				t.Fatal(err)
			}
			write("data.txt", fmt.Append(nil, random.Uint32()))
			if err := up(corbel.RunOptions{Plan: saved}); !errors.Is(err, corbel.ErrStalePlan) {
				t.Fatalf("seed %d, round %d: a changed input gave %v", seed, round, err)
			}
			write("data.txt", []byte("planned"))
			if err := up(corbel.RunOptions{Plan: saved}); err != nil {
				t.Fatalf("seed %d, round %d: an unchanged plan gave %v", seed, round, err)
			}
		}
	}
}
