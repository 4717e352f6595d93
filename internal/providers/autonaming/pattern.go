package autonaming

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/value"
)

// longestRandom bounds N in ${hex(N)} and its kin.
const longestRandom = 1024

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyz"
	hex     = digits + "abcdef"
)

type partKind uint8

const (
	literal partKind = iota
	resourceName
	random
)

// part is literal text, the resource's name, or length characters drawn from text.
type part struct {
	kind   partKind
	text   string
	length int
}

type pattern []part

func parsePattern(source value.Value, stack Stack) (parsed pattern, err error) {
	if source.Kind() != value.KindString || source.IsSecret() {
		return nil, errors.New("it must be a string that is not secret")
	}
	for rest := source.Text(); rest != ""; {
		before, after, found := strings.Cut(rest, "${")
		parsed = append(parsed, part{text: before})
		if !found {
			break
		}
		var expression string
		if expression, rest, found = strings.Cut(after, "}"); !found {
			return nil, errors.New("a ${ is not closed")
		}
		parts, err := parseExpression(expression, stack)
		if err != nil {
			return nil, fmt.Errorf("${%s}: %w", expression, err)
		}
		parsed = append(parsed, parts...)
	}
	return parsed, nil
}

func parseExpression(expression string, stack Stack) (pattern, error) {
	switch expression {
	case "name":
		return pattern{{kind: resourceName}}, nil
	case "organization":
		return pattern{{text: stack.Organization}}, nil
	case "project":
		return pattern{{text: stack.Project}}, nil
	case "stack":
		return pattern{{text: stack.Name}}, nil
	case "uuid":
		dash := part{text: "-"}
		return pattern{{random, hex, 8}, dash, {random, hex, 4}, dash, {random, hex, 4}, dash, {random, hex, 4}, dash, {random, hex, 12}}, nil
	}
	if key, found := strings.CutPrefix(expression, "config."); found {
		text, err := configText(key, stack)
		return pattern{{text: text}}, err
	}
	function, argument, _ := strings.Cut(expression, "(")
	alphabet := map[string]string{"hex": hex, "alphanum": letters + digits, "string": letters, "num": digits}[function]
	argument, closed := strings.CutSuffix(argument, ")")
	if alphabet == "" || !closed {
		return nil, errors.New("a pattern knows only name, organization, project, stack, config.KEY, uuid, hex(N), alphanum(N), string(N) and num(N)")
	}
	length, err := strconv.Atoi(argument)
	if err != nil || length < 0 || length > longestRandom {
		return nil, fmt.Errorf("the length must be a whole number up to %d", longestRandom)
	}
	return pattern{{random, alphabet, length}}, nil
}

func configText(key string, stack Stack) (string, error) {
	path, err := value.ParsePath(key)
	if err != nil || len(path) == 0 {
		return "", errors.New("that is not a config key")
	}
	path[0].Key = stack.Project + ":" + path[0].Key
	found, _ := stack.Config.At(path)
	switch {
	case found.IsSecret():
		return "", errors.New("the value is secret, and names are not")
	case found.Kind() != value.KindString && found.Text() == "":
		return "", errors.New("the stack's config has no string, number or boolean there")
	}
	return found.Text(), nil
}

func (p pattern) expand(name string, seed []byte) (_ string, isRandom bool) {
	source := rand.New(rand.NewChaCha8(sha256.Sum256(seed))) //nolint:gosec // names must follow from the seed
	var out strings.Builder
	for _, piece := range p {
		switch piece.kind {
		case literal:
			out.WriteString(piece.text)
		case resourceName:
			out.WriteString(name)
		case random:
			for range piece.length {
				out.WriteByte(piece.text[source.IntN(len(piece.text))])
				isRandom = true
			}
		}
	}
	return out.String(), isRandom
}
