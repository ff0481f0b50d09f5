package train

import (
	"slices"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/rawjson"
)

// object is a JSON object under edit, whose keys keep their order.
type object rawjson.Members

func (o *object) get(key string) rawjson.Value { return rawjson.Members(*o).Get(key) }

func (o *object) set(key string, value []byte) {
	if o.get(key) == nil {
		*o = append(*o, rawjson.Member{Key: []byte(key)})
	}
	for i, m := range *o {
		if string(m.Key) == key {
			(*o)[i].Value = value
		}
	}
}

func (o *object) remove(keys ...string) {
	*o = slices.DeleteFunc(*o, func(m rawjson.Member) bool { return slices.Contains(keys, string(m.Key)) })
}

func (o *object) bytes() []byte {
	data := []byte{'{'}
	for _, m := range *o {
		data = append(rawjson.AppendKey(data, m.Key), m.Value...)
	}
	return append(data, '}')
}

// asJSON is for values made of strings, integers and booleans, which cannot fail.
func asJSON(value any) []byte {
	data, _ := jsonx.Marshal(value)
	return data
}
