package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"tokpipe/pkg/train"
)

var specials, words tokenList

func readReserved(ctx context.Context) (specialTokens, reservedWords []string, err error) {
	if specialTokens, err = specials.read(ctx); err == nil {
		reservedWords, err = words.read(ctx)
	}
	return specialTokens, reservedWords, err
}

// tokenList gathers tokens and files of tokens in the order of the command line, which decides their ids.
type tokenList []tokenArg

type tokenArg struct {
	value  string
	isFile bool
}

// eachValue is a flag that hands on every value it is given.
type eachValue func(string)

func (f eachValue) Set(value string) error { f(value); return nil }
func (eachValue) String() string           { return "" }

func (l *tokenList) flag(name string, isFile bool, usage string) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage, TakesFile: isFile,
		Value: eachValue(func(value string) { *l = append(*l, tokenArg{value, isFile}) })}
}

func (l *tokenList) read(ctx context.Context) (tokens []string, err error) {
	for _, arg := range *l {
		more := []string{arg.value}
		if arg.isFile {
			if more, err = train.ReadTokens(ctx, arg.value); err != nil {
				return nil, err
			}
		}
		tokens = append(tokens, more...)
	}
	return tokens, nil
}
