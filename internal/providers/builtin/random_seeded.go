package builtin

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/corbel-iac/corbel/internal/schema"
	"github.com/corbel-iac/corbel/internal/value"
)

func seedProperty() *schema.Property {
	return optional("seed", "Any text. With it, the same inputs always give the same result.", schema.String)
}

func isSeeded(settings value.Value) bool { return settings.Get("seed").Text() != "" }

func randomInteger() generator {
	present := func(n int64) result {
		return result{id: value.String(strconv.FormatInt(n, 10)), computed: value.Map().With("result", value.Int(n))}
	}
	return generator{
		name: "Integer", description: "A random integer from a range.",
		inputs: []*schema.Property{
			required("min", "The least possible result.", schema.Integer),
			required("max", "The greatest possible result.", schema.Integer),
			seedProperty(),
		},
		computed: []*schema.Property{required("result", "The integer.", schema.Integer)},
		check: func(c *checker) {
			least, hasLeast := c.between("min", math.MinInt64, math.MaxInt64)
			most, hasMost := c.between("max", math.MinInt64, math.MaxInt64)
			if hasLeast && hasMost && most < least {
				c.reject("max", "must not be less than min")
			}
		},
		determined: func(settings value.Value) bool {
			return isSeeded(settings) || settings.Get("min").Equal(settings.Get("max"))
		},
		generate: func(settings value.Value) result {
			least, _ := settings.Get("min").Int64()
			most, _ := settings.Get("max").Int64()
			random, width := dice(settings.Get("seed").Text()), uint64(most-least)
			if width < math.MaxInt {
				return present(least + int64(random.Intn(int(width)+1)))
			}
			for {
				if offset := random.Uint64(); offset <= width {
					return present(least + int64(offset))
				}
			}
		},
		parse: func(id string) (value.Value, result, error) {
			parts := strings.SplitN(id, ",", 4)
			var numbers []int64
			for _, part := range parts[:min(3, len(parts))] {
				if n, err := strconv.ParseInt(part, 10, 64); err == nil {
					numbers = append(numbers, n)
				}
			}
			if len(numbers) != 3 || numbers[0] < numbers[1] || numbers[0] > numbers[2] {
				return value.Null(), result{}, errors.New("the ID to import must be RESULT,MIN,MAX or RESULT,MIN,MAX,SEED, with RESULT in that range")
			}
			inputs := value.Map().With("min", value.Int(numbers[1])).With("max", value.Int(numbers[2]))
			if len(parts) == 4 {
				inputs = inputs.With("seed", value.String(parts[3]))
			}
			return inputs, present(numbers[0]), nil
		},
	}
}

func randomShuffle() generator {
	count := func(settings value.Value) int {
		if items := settings.Get("inputs").Len(); items == 0 || settings.Get("resultCount").IsNull() {
			return items
		}
		return intOf(settings, "resultCount")
	}
	return generator{
		name: "Shuffle", description: "A list of strings in a random order.", fixedID: "-",
		inputs: []*schema.Property{
			required("inputs", "The strings to shuffle.", schema.List, schema.String),
			optional("resultCount", "How many to return; past the last, they repeat. The default is all.", schema.Integer),
			seedProperty(),
		},
		computed: []*schema.Property{required("results", "The shuffled strings.", schema.List, schema.String)},
		check:    func(c *checker) { c.between("resultCount", 0, maxLength) },
		determined: func(settings value.Value) bool {
			return isSeeded(settings) || count(settings) == 0 || settings.Get("inputs").Len() == 1
		},
		generate: func(settings value.Value) result {
			random, items := dice(settings.Get("seed").Text()), settings.Get("inputs").Items()
			var shuffled []string
			for len(shuffled) < count(settings) {
				for _, i := range random.Perm(len(items)) {
					shuffled = append(shuffled, items[i].Text())
				}
			}
			return result{computed: value.Map().With("results", value.Strings(shuffled[:count(settings)]))}
		},
	}
}
