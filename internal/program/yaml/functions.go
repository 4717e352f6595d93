package yaml

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/corbel-iac/corbel/internal/asset"
	"github.com/corbel-iac/corbel/internal/diag"
	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/urn"
	"github.com/corbel-iac/corbel/internal/value"
	"github.com/corbel-iac/corbel/internal/yamldoc"
)

const (
	functionPrefix = "fn::"
	maxFileBytes   = 32 << 20
)

// A function is a built-in whose arguments are ordinary expressions.
type function struct {
	pair  string // for one that takes a list of two, their names
	apply func(s *scope, c *call) term
}

var functions = map[string]function{
	"fn::join":               {"DELIMITER, LIST", join},
	"fn::split":              {"DELIMITER, STRING", split},
	"fn::select":             {"INDEX, LIST", selectItem},
	"fn::toJSON":             {apply: toJSON},
	"fn::secret":             {apply: markSecret},
	"fn::unsecret":           {apply: unsecret},
	"fn::length":             {apply: length},
	"fn::singleOrNone":       {apply: singleOrNone},
	"fn::assetArchive":       {apply: assetArchive},
	"fn::toBase64":           {apply: ofText(stringType, toBase64)},
	"fn::fromBase64":         {apply: ofText(stringType, fromBase64)},
	"fn::sha1":               {apply: ofText(stringType, hexSHA1)},
	"fn::readFile":           {apply: ofFile(func(data []byte) string { return string(data) })},
	"fn::filebase64":         {apply: ofFile(base64.StdEncoding.EncodeToString)},
	"fn::filebase64sha256":   {apply: ofFile(base64SHA256)},
	"fn::pulumiResourceName": {apply: ofResource(urn.URN.Name)},
	"fn::pulumiResourceType": {apply: ofResource(urn.URN.Type)},
	"fn::stringAsset":        {apply: ofText(assetType, stringAsset)},
	"fn::fileAsset":          {apply: ofText(assetType, fileBlob(value.Asset))},
	"fn::remoteAsset":        {apply: ofText(assetType, remoteBlob(value.Asset))},
	"fn::fileArchive":        {apply: ofText(archiveType, fileBlob(value.Archive))},
	"fn::remoteArchive":      {apply: ofText(archiveType, remoteBlob(value.Archive))},
}

// These parse their own arguments.
const (
	invokeFunction         = "fn::invoke"
	celFunction            = "fn::expr"
	stackReferenceFunction = "fn::stackReference"
)

var functionNames = append(slices.Sorted(maps.Keys(functions)), invokeFunction, celFunction, stackReferenceFunction)

type call struct {
	site
	name  string
	args  []expr
	apply func(s *scope, c *call) term
}

func (c *call) eval(s *scope) term { return c.apply(s, c) }

// call parses a map's only entry as a function call. It returns nil if it is not one.
func (p *parser) call(node *yamldoc.Node, field yamldoc.Field) expr {
	if len(field.Key) < len(functionPrefix) || !strings.EqualFold(field.Key[:len(functionPrefix)], functionPrefix) {
		return nil
	}
	at, token := site{node, field.KeyPos}, field.Key[len(functionPrefix):]
	name := p.spelling(field, functionNames)
	switch {
	case name == invokeFunction:
		return p.invoke(at, field.Value)
	case name == celFunction:
		return p.celExpr(field.Value)
	case name == stackReferenceFunction:
		return p.stackOutput(at, field.Value)
	case name == "" && isToken(token):
		return p.shortInvoke(at, token, field.Value)
	case name == "" && !strings.HasPrefix(field.Key, functionPrefix):
		// CloudFormation's templates hold keys such as Fn::GetAtt.
		p.report(diag.Warningf(field.KeyPos, "%s is not a function, and is taken as an ordinary key", field.Key))
		return nil
	case name == "":
		return p.broken(node, diag.Errorf(field.KeyPos, "unknown function %s", field.Key).WithHint("%s", diag.Suggest(field.Key, functionNames)))
	}
	c := &call{site: at, name: name, apply: functions[name].apply}
	if pair := functions[name].pair; pair == "" {
		c.args = []expr{p.expr(field.Value)}
	} else if items := field.Value.Items; len(items) == 2 {
		c.args = []expr{p.expr(items[0]), p.expr(items[1])}
	} else {
		return p.broken(node, diag.Errorf(field.KeyPos, "%s takes a list of two: [%s]", name, pair))
	}
	return c
}

// ofText makes a function of one string. Its errors must not quote that string.
func ofText(result *schema.Type, convert func(string) (value.Value, error)) func(*scope, *call) term {
	return func(s *scope, c *call) term {
		text := s.text(c.args[0], c.name)
		if text.IsUnknown() {
			return typed(value.Unknown().MadeFrom(text), result)
		}
		v, err := convert(text.Text())
		if err != nil {
			return s.fail(c, c.name, err)
		}
		return typed(s.computed(v, text), result)
	}
}

func toBase64(text string) (value.Value, error) {
	return value.String(base64.StdEncoding.EncodeToString([]byte(text))), nil
}

func fromBase64(text string) (value.Value, error) {
	data, err := base64.StdEncoding.DecodeString(text)
	if err == nil && !utf8.Valid(data) {
		err = errors.New("the decoded bytes are not UTF-8 text")
	}
	return value.String(string(data)), err
}

func hexSHA1(text string) (value.Value, error) {
	sum := sha1.Sum([]byte(text))
	return value.String(hex.EncodeToString(sum[:])), nil
}

func base64SHA256(data []byte) string {
	sum := sha256.Sum256(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func stringAsset(text string) (value.Value, error) { return value.Asset(value.Blob{Text: text}), nil }

func fileBlob(kind func(value.Blob) value.Value) func(string) (value.Value, error) {
	return func(path string) (value.Value, error) {
		if path == "" {
			return value.Null(), errors.New("the path is empty")
		}
		return kind(value.Blob{Path: path}), nil
	}
}

func remoteBlob(kind func(value.Blob) value.Value) func(string) (value.Value, error) {
	return func(uri string) (value.Value, error) {
		if uri == "" {
			return value.Null(), errors.New("the URL is empty")
		}
		return kind(value.Blob{URI: uri}), nil
	}
}

func assetArchive(s *scope, c *call) term {
	members := s.required(s.bounded(c.args[0]), c.args[0], &schema.Type{Kind: schema.Map, Elem: assetType}, c.name)
	if slices.ContainsFunc(members.Fields(), func(f value.Field) bool { return f.Value.IsNull() }) {
		return s.errorf(c, "%s: a member is null instead of an asset or an archive", c.name)
	}
	if members.ContainsUnknown() {
		// The engine will not see the members that are known until apply.
		if !s.checking && !s.typesOnly {
			_, err := asset.Hash(s.ctx, members, s.dir)
			s.failAt(c.name, err, func(path value.Path) diag.Pos { return locate(c.args[0].source(), nil, path, c.pos()) })
		}
		return typed(value.Unknown().MadeFrom(members), archiveType)
	}
	return term{Value: value.Archive(value.Blob{Members: members}).MadeFrom(members)}
}

// ofFile makes a function of a file's content.
func ofFile(convert func([]byte) string) func(*scope, *call) term {
	return func(s *scope, c *call) term {
		path := s.text(c.args[0], c.name)
		unknown := typed(value.Unknown().MadeFrom(path), stringType)
		// A path that comes from a resource may name a file that the resource has yet to write.
		early := len(path.Origins()) > 0 && (s.checking || s.info.Preview)
		if path.IsUnknown() || s.typesOnly {
			return unknown
		}
		data, err := readFile(s.dir, path.Text())
		if early && errors.Is(err, fs.ErrNotExist) {
			return unknown
		} else if err != nil {
			return s.errorf(c, "%s: cannot read %s: %v", c.name, path, err)
		}
		return term{Value: s.computed(value.String(convert(data)), path)}
	}
}

// readFile leaves the path, which may be secret, out of its errors.
func readFile(dir, path string) (data []byte, err error) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case !info.Mode().IsRegular():
		err = errors.New("it is not a regular file")
	case info.Size() > maxFileBytes:
		err = fmt.Errorf("it is larger than %d MiB; pass it as a fn::fileAsset", maxFileBytes>>20)
	default:
		data, err = os.ReadFile(path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return data, err
}

func ofResource(part func(urn.URN) string) func(*scope, *call) term {
	return func(s *scope, c *call) term {
		t := s.bounded(c.args[0])
		switch {
		case t.Kind() == value.KindRef:
			target := t.Ref().URN
			return term{Value: value.String(part(target)).From(value.Origin{Resource: target}).MadeFrom(ownMarks(t.Value))}
		case t.IsUnknown() && t.known().typ == nil:
			return typed(value.Unknown().MadeFrom(t.Value), stringType)
		}
		return s.errorf(c, "%s: expected a resource, found %s", c.name, t.noun())
	}
}

func join(s *scope, c *call) term {
	delimiter := s.as(c.args[0], stringType, c.name) // null is the empty delimiter
	list := s.required(s.bounded(c.args[1]), c.args[1], stringListType, c.name)
	texts, size := make([]string, list.Len()), 0
	for i, item := range list.Items() {
		if item.IsNull() {
			return s.errorf(c, "%s: item %d is null instead of a string", c.name, i)
		}
		texts[i] = item.Text()
		size += len(texts[i]) + len(delimiter.Text())
	}
	if size > maxValueBytes {
		return s.fail(c, c.name, errTooLarge)
	}
	if delimiter.IsUnknown() || list.ContainsUnknown() {
		return typed(value.Unknown().MadeFrom(delimiter, list), stringType)
	}
	return term{Value: s.computed(value.String(strings.Join(texts, delimiter.Text())), delimiter, list)}
}

func split(s *scope, c *call) term {
	delimiter, text := s.text(c.args[0], c.name), s.text(c.args[1], c.name)
	switch {
	case delimiter.IsUnknown() || text.IsUnknown():
		return typed(value.Unknown().MadeFrom(delimiter, text), stringListType)
	case strings.Count(text.Text(), delimiter.Text()) > maxValueNodes:
		return s.fail(c, c.name, errTooLarge)
	}
	return term{Value: s.computed(value.Strings(strings.Split(text.Text(), delimiter.Text())), delimiter, text)}
}

// list evaluates an argument to a list or an unknown, without visiting its items.
func (s *scope) list(c *call, arg expr) term {
	t := s.bounded(arg)
	if t.Kind() == value.KindList || (t.IsUnknown() && t.known().mayBecome(listType)) {
		return t
	}
	return s.errorf(arg, "%s: expected a list, found %s", c.name, t.noun())
}

func selectItem(s *scope, c *call) term {
	index, list := s.required(s.bounded(c.args[0]), c.args[0], integerType, c.name), s.list(c, c.args[1])
	at, fits := index.Int64()
	switch {
	case index.IsUnknown():
		return term{Value: value.Unknown().MadeFrom(index, list.Value)}
	case !fits || at < 0 || (!list.IsUnknown() && at >= int64(list.Len())):
		return s.errorf(c, "%s: the list has no item %s", c.name, index)
	}
	item, err := s.descend(list, indexStep(int(at)))
	if err != nil {
		return s.fail(c, c.name, err)
	}
	item.Value = s.computed(item.Value, index)
	return item
}

func singleOrNone(s *scope, c *call) term {
	list := s.list(c, c.args[0])
	switch {
	case list.Len() > 1:
		return s.errorf(c, "%s: the list has more than one item", c.name)
	case list.Len() == 0 && !list.IsUnknown():
		return term{Value: value.Null().MadeFrom(list.Value)}
	}
	item, err := s.descend(list, indexStep(0))
	if err != nil {
		return s.fail(c, c.name, err)
	}
	return item
}

func length(s *scope, c *call) term {
	t := s.bounded(c.args[0])
	var count value.Value
	switch known := t.known(); {
	case t.Kind() == value.KindString:
		count = value.Int(int64(uniseg.GraphemeClusterCount(t.Text())))
	case t.Kind() == value.KindList, t.Kind() == value.KindMap:
		count = value.Int(int64(t.Len()))
	case t.IsUnknown() && known.resource == nil:
		count = value.Unknown()
	default:
		return s.errorf(c, "%s: expected a list, a map or a string, found %s", c.name, t.noun())
	}
	return typed(s.computed(count, t.Value), integerType)
}

func toJSON(s *scope, c *call) term {
	v := s.bounded(c.args[0]).Value
	for node := range v.Nodes() {
		switch kind := node.Kind(); {
		case kind == value.KindRef:
			return s.errorf(c, "%s: a resource has no JSON form; pick one of its properties, such as id", c.name)
		case kind == value.KindAsset, kind == value.KindArchive:
			return s.errorf(c, "%s: an %s has no JSON form", c.name, kind)
		case !utf8.ValidString(node.Text()):
			return s.errorf(c, "%s: a string is not UTF-8 text; encode it with fn::toBase64", c.name)
		}
	}
	if v.ContainsUnknown() {
		return typed(value.Unknown().MadeFrom(v), stringType)
	}
	data, err := json.Marshal(v.Revealed().Plain())
	if err != nil {
		return s.fail(c, c.name, err)
	}
	return term{Value: s.computed(value.String(string(data)), v)}
}

func markSecret(s *scope, c *call) term {
	t := s.bounded(c.args[0])
	t.Value = s.computed(t.Secret())
	if written := t.known().written; written != "" {
		s.monitor.Protect(value.String(written).Secret())
	}
	return t
}

func unsecret(s *scope, c *call) term {
	t := s.bounded(c.args[0])
	t.Value = t.Revealed()
	return t
}
