// Package sample fills every field of a value, so that a test notices one that gets lost.
package sample

import (
	"errors"
	"fmt"
	"reflect"
	"time"
)

// Of returns a T whose fields are all set, and all differ but for its booleans. Which of those
// are true depends on the variant: each is true in variant 0, and no two agree in all of 0 to 3.
func Of[T any](variant int) T {
	var value T
	(&filler{variant: variant}).fill(reflect.ValueOf(&value).Elem())
	return value
}

type filler struct{ variant, values, booleans int }

func (f *filler) fill(v reflect.Value) {
	f.values++
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Date(2300, 1, f.values, 2, 3, 4, f.values, time.FixedZone("", 19800))))
	case v.Type() == reflect.TypeFor[error]():
		v.Set(reflect.ValueOf(errors.New(f.text())))
	case kind == reflect.String:
		v.SetString(f.text())
	case kind == reflect.Bool:
		v.SetBool(f.variant == 0 || f.booleans>>(f.variant-1)&1 == 1)
		f.booleans++
	case v.CanInt():
		v.SetInt(1<<(v.Type().Bits()-2) + int64(f.values))
	case v.CanUint():
		v.SetUint(1<<(v.Type().Bits()-1) | uint64(f.values))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	case kind == reflect.Pointer:
		v.Set(f.new(v.Type().Elem()).Addr())
	case kind == reflect.Slice:
		v.Set(reflect.Append(v, f.new(v.Type().Elem()), f.new(v.Type().Elem())))
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(f.new(v.Type().Key()), f.new(v.Type().Elem()))
	default:
		panic("sample: cannot fill a " + v.Type().String())
	}
}

func (f *filler) new(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	f.fill(v)
	return v
}

func (f *filler) text() string { return fmt.Sprintf(`it's "é" 100%%_%d`, f.values) }
