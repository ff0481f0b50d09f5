package rawjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func lookUp(object, path string) (Value, error) {
	p, members := ParsePath(path), Value(object).Members()
	i, steps := Start(&p, members)
	if i < 0 {
		return nil, nil
	}
	return p.Follow(members[i].Value, steps)
}

func TestPaths(t *testing.T) {
	const object = `{"A":1, "a":2, " B ":3, "m":{"k\u0041":[4, {"x":5} ], "n":null, "s":"t"}, "m.s":6, "ok?":7, "a":8}`
	for path, want := range map[string]string{
		"A": "1", "a": "8", "b": "3", "m.kA[0]": "4", "M.kA[-1].x": "5", "m.kA.1.x": "5", "m.s": "6", "ok?": "7",
		"m.kA[2]": "", "m.kA[-3]": "", "m.n.deep": "", "m.none?": "", "m.s.t?": "", "none": "",
		"m.ka": `error: no key "ka"`, "m.kA.x": "error: in a list", "m.s.t": "error: neither",
	} {
		got, err := lookUp(object, path)
		if message, fails := strings.CutPrefix(want, "error: "); fails {
			if err == nil || !strings.Contains(err.Error(), message) {
				t.Errorf("%s: got %s, %v", path, got, err)
			}
		} else if err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", path, got, err, want)
		}
	}
}

func decoded(t *testing.T, data []byte) (v any) {
	t.Helper()
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	if err := d.Decode(&v); err != nil || !json.Valid(data) {
		t.Fatalf("%q: %v", data, err)
	}
	return v
}

// rebuilt takes v apart by the walker alone.
func rebuilt(t *testing.T, v Value) any {
	switch {
	case v.IsObject():
		object := map[string]any{}
		for _, m := range v.Members() {
			object[string(m.Key)] = rebuilt(t, m.Value)
		}
		return object
	case v.IsList():
		list := []any{}
		for _, element := range v.Elements() {
			list = append(list, rebuilt(t, element))
		}
		return list
	case v.IsString():
		return string(v.Text())
	}
	return decoded(t, v)
}

// FuzzWalker holds the walker and the writers to encoding/json, and Set to Follow.
func FuzzWalker(f *testing.F) {
	f.Add(`{"a": [1, {"b": "\"\\"}, [] ], "c" : {"d":null,"d":-1e5}, "\ud83d\ude00": "\ud800" }`, "a[1].b")
	f.Add(`{ }`, "x[-1].y[3]")
	f.Add(`{"a":{"b":1 }}`, "a.c")
	f.Fuzz(func(t *testing.T, object, path string) {
		var parser Parser
		v := Value(strings.TrimRight(object, " \t\r\n"))
		if parser.Object(v, "") != nil || !utf8.ValidString(path) {
			return
		}
		want := decoded(t, v)
		if got := rebuilt(t, v); !reflect.DeepEqual(got, want) {
			t.Fatalf("walked %v, want %v", got, want)
		}
		for _, style := range []Style{Compact, Respelled, Python} {
			if out, _ := AppendStyled(nil, v, style); bytes.ContainsAny(out, "\r\n") || !reflect.DeepEqual(decoded(t, out), want) {
				t.Fatalf("style %d wrote %s", style, out)
			}
		}
		p := ParsePath(strings.ReplaceAll(path, "?", ""))
		if set, err := p.Set(v, p.Steps, Value(`"leaf"`)); err == nil && len(p.Steps) < MaxDepth {
			decoded(t, set)
			if got, err := p.Follow(set, p.Steps); string(got) != `"leaf"` {
				t.Fatalf("%s has %s at %s (%v)", set, got, path, err)
			}
		}
	})
}
