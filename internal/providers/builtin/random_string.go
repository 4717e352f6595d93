package builtin

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

// characterClass names the properties that turn a class on and that demand some of it.
type characterClass struct{ include, minimum, characters string }

func characterClasses(overrideSpecial string) []characterClass {
	if overrideSpecial == "" {
		overrideSpecial = "!@#$%&*()-_=+[]{}<>:?"
	}
	return []characterClass{
		{"upper", "minUpper", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"},
		{"lower", "minLower", "abcdefghijklmnopqrstuvwxyz"},
		{"numeric", "minNumeric", "0123456789"},
		{"special", "minSpecial", overrideSpecial},
	}
}

func randomString() generator {
	return stringGenerator("String", "A random string that is not secret.", func(text string) result {
		return result{id: value.String(text), computed: texts("result", text)}
	}, required("result", "The string.", schema.String))
}

func randomPassword() generator {
	g := stringGenerator("Password", "A random string that is secret.", func(text string) result {
		const longestHashed = 72 // bcrypt's limit, and the only thing that it could refuse here
		hash, _ := bcrypt.GenerateFromPassword([]byte(text[:min(len(text), longestHashed)]), bcrypt.DefaultCost)
		return result{computed: texts("result", text, "bcryptHash", string(hash))}
	},
		secret(required("result", "The password.", schema.String)),
		secret(required("bcryptHash", "A bcrypt hash of the password's first 72 bytes.", schema.String)))
	g.fixedID = "none"
	return g
}

func stringGenerator(name, description string, present func(string) result, computed ...*schema.Property) generator {
	number := optional("number", "An older name for numeric.", schema.Bool)
	number.Deprecated = "Use numeric instead."
	inputs := []*schema.Property{
		required("length", "How many characters to generate.", schema.Integer),
		optional("overrideSpecial", "The characters to count as special.", schema.String),
		number,
	}
	for _, class := range characterClasses("") {
		inputs = append(inputs,
			optional(class.include, "Whether to draw from "+class.characters+". The default is true.", schema.Bool),
			optional(class.minimum, "The least number of "+class.include+" characters. The default is 0.", schema.Integer))
	}
	return generator{
		name: name, description: description, inputs: inputs, computed: computed,
		settle:   settleString,
		check:    checkString,
		generate: func(settings value.Value) result { return present(generateString(settings)) },
		parse: func(id string) (value.Value, result, error) {
			return value.Map().With("length", value.Int(int64(utf8.RuneCountInString(id)))), present(id), nil
		},
	}
}

func settleString(settings value.Value) value.Value {
	if number := settings.Get("number"); !number.IsNull() {
		settings = orDefault(settings, "numeric", number)
	}
	for _, class := range characterClasses("") {
		settings = orDefault(orDefault(settings, class.include, value.Bool(true)), class.minimum, value.Int(0))
	}
	return settings.With("number", settings.Get("numeric"))
}

func checkString(c *checker) {
	number, numeric := c.inputs.Get("number"), c.inputs.Get("numeric")
	if number.Kind() == value.KindBool && numeric.Kind() == value.KindBool && !number.Equal(numeric) {
		c.reject("number", "contradicts numeric, which is its newer name")
	}
	if !utf8.ValidString(c.inputs.Get("overrideSpecial").Text()) {
		c.reject("overrideSpecial", "must be UTF-8 text")
	}
	settings := settleString(c.inputs)
	demanded, anyClass := int64(0), false
	for _, class := range characterClasses("") {
		minimum, _ := c.between(class.minimum, 0, maxLength)
		demanded += minimum
		anyClass = anyClass || !settings.Get(class.include).Equal(value.Bool(false))
	}
	if !anyClass {
		c.reject("special", "at least one of upper, lower, numeric and special must be true")
	}
	if length, ok := c.between("length", 1, maxLength); ok && length < demanded {
		c.reject("length", "must be at least the sum of minUpper, minLower, minNumeric and minSpecial")
	}
}

func generateString(settings value.Value) string {
	random := dice("")
	var text []rune
	draw := func(characters string, count int) {
		from := []rune(characters)
		for range count {
			text = append(text, from[random.Intn(len(from))])
		}
	}
	var allowed strings.Builder
	for _, class := range characterClasses(settings.Get("overrideSpecial").Text()) {
		draw(class.characters, intOf(settings, class.minimum))
		if settings.Get(class.include).Bool() {
			allowed.WriteString(class.characters)
		}
	}
	draw(allowed.String(), intOf(settings, "length")-len(text))
	random.Shuffle(len(text), func(i, j int) { text[i], text[j] = text[j], text[i] })
	return string(text)
}
