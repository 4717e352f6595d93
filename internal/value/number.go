package value

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// MaxDigits bounds a number's length when written without an exponent.
const MaxDigits = 2048

var (
	errNotNumber = errors.New("not a decimal number")
	errTooLong   = fmt.Errorf("a number may have at most %d digits", MaxDigits)
)

// Int makes a number.
func Int(n int64) Value { return Value{kind: KindNumber, text: strconv.FormatInt(n, 10)} }

// Float makes the shortest decimal number that reads back as f.
func Float(f float64) (Value, error) {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return Value{}, errors.New("not a finite number")
	}
	return ParseNumber(strconv.FormatFloat(f, 'f', -1, 64))
}

// ParseNumber reads a decimal number, with an optional exponent, and keeps every digit.
// Its errors never quote the text, which may be secret.
func ParseNumber(text string) (Value, error) {
	rest, negative := strings.CutPrefix(text, "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	exponent := 0
	if at := strings.IndexAny(rest, "eE"); at >= 0 {
		var err error
		exponent, err = strconv.Atoi(rest[at+1:])
		if errors.Is(err, strconv.ErrSyntax) {
			return Value{}, errNotNumber
		}
		if err != nil || exponent > MaxDigits || exponent < -MaxDigits {
			return Value{}, errTooLong
		}
		rest = rest[:at]
	}
	whole, fraction, _ := strings.Cut(rest, ".")
	digits := whole + fraction
	if digits == "" || strings.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return Value{}, errNotNumber
	}
	canonical := placePoint(digits, len(whole)+exponent)
	if len(canonical) > MaxDigits {
		return Value{}, errTooLong
	}
	if negative && canonical != "0" {
		canonical = "-" + canonical
	}
	return Value{kind: KindNumber, text: canonical}, nil
}

// placePoint writes digits with the decimal point after the first point of them.
func placePoint(digits string, point int) string {
	if point < 0 {
		digits, point = strings.Repeat("0", -point)+digits, 0
	} else if point > len(digits) {
		digits += strings.Repeat("0", point-len(digits))
	}
	whole, fraction := strings.TrimLeft(digits[:point], "0"), strings.TrimRight(digits[point:], "0")
	if whole == "" {
		whole = "0"
	}
	if fraction == "" {
		return whole
	}
	return whole + "." + fraction
}

// IsInteger reports whether v is a number with no fraction.
func (v Value) IsInteger() bool { return v.kind == KindNumber && !strings.Contains(v.text, ".") }

// Int64 is the number, if it is an integer that fits.
func (v Value) Int64() (int64, bool) {
	if v.kind != KindNumber {
		return 0, false
	}
	n, err := strconv.ParseInt(v.text, 10, 64)
	return n, err == nil
}

// Float64 is the nearest float, and whether Float would turn it back into the same number.
func (v Value) Float64() (f float64, exact bool) {
	if v.kind != KindNumber {
		return 0, false
	}
	f, err := strconv.ParseFloat(v.text, 64)
	return f, err == nil && strconv.FormatFloat(f, 'f', -1, 64) == v.text
}
