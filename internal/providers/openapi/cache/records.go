package cache

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"

	"github.com/corbel-iac/corbel/internal/value"
)

// Records are written by reflection, so that no field of the model can be forgotten. A slice starts
// with its length plus one, and a pointer is its record's number plus one; 0 is nil.

var valueType = reflect.TypeFor[value.Value]()

type encoder struct {
	ids   map[any]int
	queue []reflect.Value
	out   []byte
}

// record numbers what a pointer points to, and has it written in its turn.
func (e *encoder) record(pointer reflect.Value) int {
	id, known := e.ids[pointer.Interface()]
	if !known {
		id = len(e.queue)
		e.ids[pointer.Interface()], e.queue = id, append(e.queue, pointer)
	}
	return id
}

func (e *encoder) number(n int) { e.out = binary.AppendVarint(e.out, int64(n)) }

func (e *encoder) text(text string) {
	e.number(len(text))
	e.out = append(e.out, text...)
}

func (e *encoder) write(v reflect.Value) (err error) {
	switch kind := v.Kind(); {
	case kind != reflect.Struct && v.IsZero():
		e.number(0)
	case kind == reflect.Bool:
		e.number(1)
	case v.CanInt():
		e.number(int(v.Int()))
	case v.CanUint():
		e.number(int(v.Uint()))
	case kind == reflect.String:
		e.text(v.String())
	case kind == reflect.Pointer:
		e.number(e.record(v) + 1)
	case kind == reflect.Slice:
		e.number(v.Len() + 1)
		for i := 0; i < v.Len() && err == nil; i++ {
			err = e.write(v.Index(i))
		}
	case v.Type() == valueType:
		var text []byte
		if given := v.Addr().Interface().(*value.Value); !given.IsNull() {
			text, err = value.Codec{}.Encode(*given)
		}
		e.text(string(text))
	case kind == reflect.Struct:
		for i := 0; i < v.NumField() && err == nil; i++ {
			if !v.Field(i).CanSet() {
				return fmt.Errorf("cannot store %s, which has a private field", v.Type())
			}
			err = e.write(v.Field(i))
		}
	default:
		return fmt.Errorf("cannot store a %s", v.Type())
	}
	return err
}

var errMalformed = errors.New("a record is malformed")

// decoder stops for good at its first error, since what it has decoded may then be incomplete.
type decoder struct {
	ends, records []byte
	decoded       map[int]reflect.Value
	err           error
}

// pointer decodes a record, once, and all that it leads to.
func (d *decoder) pointer(record int, to reflect.Type) reflect.Value {
	if known, found := d.decoded[record]; found && known.Type().Elem() == to {
		return known
	}
	pointer := reflect.New(to)
	d.decoded[record] = pointer
	if rest := d.bytesOf(record); d.err == nil {
		d.read(&rest, pointer.Elem())
	}
	return pointer
}

func (d *decoder) bytesOf(record int) []byte {
	if record >= 0 && record < len(d.ends)/4 {
		start, end := uint32(0), binary.LittleEndian.Uint32(d.ends[4*record:])
		if record > 0 {
			start = binary.LittleEndian.Uint32(d.ends[4*record-4:])
		}
		if start <= end && uint64(end) <= uint64(len(d.records)) {
			return d.records[start:end]
		}
	}
	d.err = errMalformed
	return nil
}

func (d *decoder) read(rest *[]byte, into reflect.Value) {
	kind := into.Kind()
	if kind == reflect.Struct && into.Type() != valueType {
		for i := range into.NumField() {
			d.read(rest, into.Field(i))
		}
		return
	}
	wide, size := binary.Varint(*rest)
	if size <= 0 || d.err != nil {
		d.err = cmp.Or(d.err, errMalformed)
		return
	}
	n := int(wide)
	switch *rest = (*rest)[size:]; {
	case n == 0:
	case kind == reflect.Bool:
		into.SetBool(true)
	case into.CanInt():
		into.SetInt(wide)
	case into.CanUint():
		into.SetUint(uint64(wide))
	case kind == reflect.Pointer:
		into.Set(d.pointer(n-1, into.Type().Elem()))
	case kind == reflect.Slice && n > 0 && n-1 <= len(*rest):
		into.Set(reflect.MakeSlice(into.Type(), n-1, n-1))
		for i := range n - 1 {
			d.read(rest, into.Index(i))
		}
	case n < 0 || n > len(*rest):
		d.err = errMalformed
	case kind == reflect.String:
		into.SetString(string((*rest)[:n]))
		*rest = (*rest)[n:]
	default:
		*into.Addr().Interface().(*value.Value), d.err = value.Codec{}.Decode((*rest)[:n])
		*rest = (*rest)[n:]
	}
}
