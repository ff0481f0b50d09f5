package tokenize

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tokpipe/internal/jsonx"
	"tokpipe/pkg/internal/chattemplate"
	"tokpipe/pkg/internal/rawjson"
	"tokpipe/pkg/internal/tokconfig"
	"tokpipe/pkg/tokenizer"
	"tokpipe/pkg/tokstream"
)

// Chat says how a conversation becomes text. The zero value takes the tokenizer's own template.
type Chat struct {
	// Template is a file, or the name of one of the tokenizer's templates.
	Template string
	// Vars are the template's variables. Each value is JSON, or else a string as it
	// stands. That of "strftime_now" is the day that templates take for today, as 2026-03-31.
	Vars map[string]string
}

// Template records what a scheme renders conversations with.
type Template struct {
	// Name is the base name of the file that held it.
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	// ToolsSHA256 is that of a second template, for conversations with tools.
	ToolsSHA256 string `json:"tools_sha256,omitempty"`
	// Date is what it takes for today, if it asks.
	Date string            `json:"date,omitempty"`
	Vars map[string]string `json:"vars,omitempty"`
}

const (
	dateVar = "strftime_now"
	// usualDate stands in for the clock, so that the same command gives the same bytes on any day.
	usualDate = "2026-01-01"
)

// chatScheme is the part of a Scheme that renders conversations.
type chatScheme struct {
	about Template
	// vars are the named tokens and then the user's variables, which win.
	vars  rawjson.Members
	usual *form
	// forTools may be nil. It is an error only when a conversation needs it.
	forTools    *form
	forToolsErr error
}

// form is a compiled template, and the tokens that give its text a structure.
type form struct {
	*chattemplate.Template
	controls
}

// NewChatScheme is NewScheme for records that are conversations. It reads the files beside the
// tokenizer, and may download them. Templates write their own delimiters, so only those that rules name are added.
func NewChatScheme(ctx context.Context, t *tokenizer.Tokenizer, rules Rules, chat Chat) (*Scheme, error) {
	rules.NoEOS = rules.NoEOS || rules.EOS == ""
	s, err := newScheme(ctx, t, rules)
	if err != nil {
		return nil, err
	}
	files, err := openChatFiles(ctx, t)
	if err != nil {
		return nil, err
	}
	texts, err := files.templates(chat.Template)
	if err != nil {
		return nil, err
	}
	named, err := files.namedTokens()
	if err != nil {
		return nil, err
	}
	if eos, ok := s.added[named["eos_token"]]; ok && s.header.EOS == tokstream.None {
		s.header.EOS = int64(eos.ID)
	}
	if err := s.compileChat(texts, named, chat.Vars); err != nil {
		return nil, err
	}
	s.checkVars(named, chat.Vars)
	s.checkTokens(named, files.config.Listed())
	return s, nil
}

// Template is nil unless the scheme is for conversations.
func (s *Scheme) Template() *Template {
	if s.chat == nil {
		return nil
	}
	return new(s.chat.about)
}

func (s *Scheme) compileChat(texts map[string]tokconfig.Template, named, vars map[string]string) error {
	day, ok := vars[dateVar]
	if !ok {
		day = usualDate
	}
	date, err := time.Parse(time.DateOnly, day)
	if err != nil {
		return fmt.Errorf("--chat-var %s takes a day such as %s, not %q", dateVar, usualDate, day)
	}
	c := &chatScheme{vars: templateVars(named, vars)}
	opt := chattemplate.Options{Vars: c.vars, Date: date}
	switch s.rules.Loss {
	case lossLast:
		opt.Loss = chattemplate.LossLast
	case lossAll:
		opt.Loss = chattemplate.LossAll
	}
	compile := func(text tokconfig.Template) (*form, error) {
		template, err := chattemplate.New(text.Source, opt)
		if err != nil {
			return nil, fmt.Errorf("the chat template in %s: %w", text.Name, err)
		}
		return &form{Template: template, controls: findControls(s.added, template, c.vars)}, nil
	}
	usual := texts[tokconfig.DefaultTemplate]
	c.about = Template{Name: usual.Name, SHA256: checksum(usual), Vars: maps.Clone(vars)}
	if c.usual, err = compile(usual); err != nil {
		return err
	}
	if text, ok := texts[tokconfig.ToolsTemplate]; ok {
		c.forTools, c.forToolsErr = compile(text)
		c.about.ToolsSHA256 = checksum(text)
	}
	if c.reads(dateVar) {
		c.about.Date = day
	}
	s.chat = c
	return nil
}

func checksum(t tokconfig.Template) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(t.Source))) }

func templateVars(named, vars map[string]string) (members rawjson.Members) {
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if named[name] != "" {
			members = append(members, rawjson.Member{Key: []byte(name), Value: rawjson.AppendString(nil, named[name])})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if name != dateVar {
			members = append(members, rawjson.Member{Key: []byte(name), Value: varAsJSON(vars[name])})
		}
	}
	return members
}

// varAsJSON takes Python's constants too, since the string "False" would count as true.
func varAsJSON(value string) []byte {
	switch value {
	case "True", "False":
		return []byte(strings.ToLower(value))
	case "None":
		return []byte("null")
	}
	if parsed, ok := rawjson.ParseValue([]byte(value)); ok {
		return parsed
	}
	return rawjson.AppendString(nil, strings.ToValidUTF8(value, "\uFFFD"))
}

func (c *chatScheme) reads(name string) bool {
	return c.usual.Reads(name) || c.forTools != nil && c.forTools.Reads(name)
}

// checkVars warns of a variable that has no effect, and of a delimiter that would be missing without a word.
func (s *Scheme) checkVars(named, vars map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		if !s.chat.reads(name) {
			s.warn("the chat template never reads %s, so that --chat-var has no effect", name)
		}
	}
	for _, name := range []string{"bos_token", "eos_token"} {
		_, isNamed := named[name]
		_, isGiven := vars[name]
		if !isNamed && !isGiven && s.chat.reads(name) {
			s.warn("the chat template reads %s, but no %s beside %s sets it; give --chat-var %s=TOKEN", name, tokconfig.File, s.t.Name(), name)
		}
	}
}

// checkTokens warns of a token that transformers would add to the vocabulary, where we follow tokenizer.json alone.
func (s *Scheme) checkTokens(named map[string]string, listed []string) {
	used := slices.DeleteFunc(listed, func(token string) bool { return token == "" || !s.chat.usual.Spells(token) })
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if token := string(s.chat.vars.Get(name).Text()); token != "" && s.chat.reads(name) {
			used = append(used, token)
		}
	}
	for _, token := range used {
		if _, ok := s.added[token]; !ok {
			s.warn("the chat template writes %s, which is not an added token of %s, so it is encoded as plain text"+
				" (does the %s belong to this tokenizer? If so, load and save it with transformers)", token, s.t.Name(), tokconfig.File)
			return
		}
	}
}

// Key is all that decides a record's ids and mask, beside the Header, Rules.Special and where the text is.
// It is empty for the usual rules.
func (s *Scheme) Key() string {
	if !s.Composes() && s.rules.Loss == lossAssistant {
		return ""
	}
	parts := []any{s.rules.Loss, s.rules.Prompt, s.rules.Field}
	if c := s.chat; c != nil {
		parts = append(parts, c.about.SHA256, c.about.ToolsSHA256, c.about.Date)
		for _, m := range c.vars {
			parts = append(parts, string(m.Key), string(m.Value))
		}
	}
	key, _ := jsonx.Marshal(parts) // Strings cannot fail.
	return string(key)
}
