package tool

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"tokpipe/internal/human"
)

// CountFlag takes a count such as 15B. Read it with Run.Number. An empty default reads as 0.
func CountFlag(name, byDefault, usage string, aliases ...string) *cli.GenericFlag {
	return numberFlag(name, byDefault, usage, aliases, human.ParseCount)
}

// SizeFlag takes a number of bytes such as 512MiB. Read it with Run.Number.
func SizeFlag(name, byDefault, usage string) *cli.GenericFlag {
	return numberFlag(name, byDefault, usage, nil, human.ParseSize)
}

// ShareFlag takes a share such as 0.1, 10% or 1/10. Read it with Run.Float, and check its range.
func ShareFlag(name, byDefault, usage string) *cli.GenericFlag {
	return numberFlag(name, byDefault, usage, nil, human.ParseShare)
}

// FloatFlag takes a number that need not be whole, such as 0.5 or 50k. Read it with Run.Float, and check its range.
func FloatFlag(name, byDefault, usage string) *cli.GenericFlag {
	return numberFlag(name, byDefault, usage, nil, human.ParseNumber)
}

// Number is the value of a CountFlag or SizeFlag.
func (r *Run) Number(name string) int64 { return valueOf[int64](r, name) }

// Float is the value of a ShareFlag or FloatFlag.
func (r *Run) Float(name string) float64 { return valueOf[float64](r, name) }

// valueOf is 0 if the command has no such flag.
func valueOf[T int64 | float64](r *Run, name string) T {
	value := r.Generic(name)
	if value == nil {
		return 0
	}
	return value.(*number[T]).value
}

func numberFlag[T int64 | float64](name, byDefault, usage string, aliases []string, parse func(string) (T, error)) *cli.GenericFlag {
	value := &number[T]{parse: parse}
	if byDefault != "" {
		if err := value.Set(byDefault); err != nil {
			panic(err)
		}
	}
	return &cli.GenericFlag{Name: name, Aliases: aliases, Usage: usage, Value: value}
}

type number[T int64 | float64] struct {
	parse func(string) (T, error)
	text  string
	value T
}

func (n *number[T]) String() string { return n.text }

func (n *number[T]) Set(s string) (err error) {
	n.text = s
	if n.value, err = n.parse(s); err != nil {
		// The flag library has already quoted the value.
		return errors.New(strings.TrimPrefix(err.Error(), fmt.Sprintf("%q is ", s)))
	}
	return nil
}
