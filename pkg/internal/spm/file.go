// Package spm reads the model files of SentencePiece, and has those of its rules
// that differ from a tokenizer.json's: the normalizer, BPE by scores, and decoding.
package spm

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// Mark stands for a space in a piece.
const Mark = "▁"

// Kind is a piece's type, numbered as in the file.
type Kind uint8

// The kinds of pieces.
const (
	Normal Kind = iota + 1
	Unknown
	Control
	UserDefined
	Unused
	Byte
)

// Piece is a token. Its place in the file is its id.
type Piece struct {
	Text  string
	Score float32
	Kind  Kind
}

// IsUnusedChar reports whether the library takes the piece for an unknown character. A longer unused piece is made, and taken apart again.
func (p Piece) IsUnusedChar() bool { return p.Kind == Unused && utf8.RuneCountInString(p.Text) == 1 }

// File is a model file.
type File struct {
	Pieces []Piece
	// BPE is false for a Unigram model.
	BPE          bool
	ByteFallback bool
	UnknownID    uint32
	// BOS, EOS and Pad are the spellings that the library looks for among the control pieces.
	BOS, EOS, Pad string

	Rules    Rules
	Decoding Decoding
}

// The numbers of the fields that we read. Those of a message share a prefix.
const (
	modelPiece        = 1
	modelTrainer      = 2
	modelNormalizer   = 3
	modelDenormalizer = 5

	pieceText  = 1
	pieceScore = 2
	pieceKind  = 3

	trainerType         = 3
	trainerSuffix       = 24
	trainerByteFallback = 35
	trainerBOS          = 46
	trainerEOS          = 47
	trainerPad          = 48

	normalizerCharsmap    = 2
	normalizerDummyPrefix = 3
	normalizerRemoveExtra = 4
	normalizerEscape      = 5
)

// The types of model.
const (
	typeUnigram = 1
	typeBPE     = 2
)

// field is a value of a message: a number, or else data.
type field struct {
	number protowire.Number
	value  uint64
	data   []byte
}

func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		number, wire, size := protowire.ConsumeField(message)
		if size < 0 {
			return errors.New("it is cut off or damaged")
		}
		_, _, tagSize := protowire.ConsumeTag(message)
		body := message[tagSize:size]
		message = message[size:]
		f := field{number: number}
		switch wire {
		case protowire.VarintType:
			f.value, _ = protowire.ConsumeVarint(body)
		case protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(body)
			f.value = uint64(bits)
		case protowire.BytesType:
			f.data, _ = protowire.ConsumeBytes(body)
		}
		if err := visit(f); err != nil {
			return err
		}
	}
	return nil
}

// Starts reports whether data starts as a model file does, with a piece that has a text and a score or a kind.
func Starts(data []byte) bool {
	const firstField = 0x0a
	if len(data) == 0 || data[0] != firstField {
		return false
	}
	message, _ := protowire.ConsumeBytes(data[1:])
	if len(message) == 0 || message[0] != firstField {
		return false
	}
	// The tags of those two are control characters. Without one, JSON after a blank line could pass.
	isPiece := false
	err := eachField(message, func(f field) error {
		isPiece = isPiece || f.number == pieceScore || f.number == pieceKind
		return nil
	})
	return err == nil && isPiece
}

// Parse reads a model file, and refuses what the library refuses.
func Parse(data []byte) (*File, error) {
	usual := Rules{DummySpace: true, RemoveExtra: true, Escape: true}
	f := &File{BOS: "<s>", EOS: "</s>", Pad: "<pad>", Rules: usual}
	denormalizer := usual
	hasNormalizer := false
	err := eachField(data, func(top field) error {
		switch top.number {
		case modelPiece:
			piece, err := parsePiece(top.data)
			f.Pieces = append(f.Pieces, piece)
			return err
		case modelTrainer:
			return eachField(top.data, f.setTrainer)
		case modelNormalizer:
			hasNormalizer = true
			return eachField(top.data, f.Rules.set)
		case modelDenormalizer:
			return eachField(top.data, denormalizer.set)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// The settings follow the pieces, so a file that is cut between two fields lacks them.
	if !hasNormalizer {
		return nil, errors.New("it has no normalizer's settings, so it is probably cut off")
	}
	if len(denormalizer.Charsmap) > 0 {
		f.Decoding.Denormalizer = &denormalizer
	}
	f.Decoding.DropsFirst = f.Rules.DummySpace
	f.Decoding.DropsLeading = f.Rules.RemoveExtra
	return f, f.checkPieces()
}

func parsePiece(message []byte) (Piece, error) {
	piece := Piece{Kind: Normal}
	err := eachField(message, func(f field) error {
		switch {
		case f.number == pieceText:
			piece.Text = string(f.data)
		case f.number == pieceScore:
			piece.Score = math.Float32frombits(uint32(f.value))
		case f.number == pieceKind && f.value >= uint64(Normal) && f.value <= uint64(Byte):
			piece.Kind = Kind(f.value)
		}
		return nil
	})
	return piece, err
}

func (f *File) setTrainer(setting field) error {
	switch setting.number {
	case trainerType:
		if setting.value != typeUnigram && setting.value != typeBPE {
			return errors.New("its model is of words or characters, and only BPE and Unigram are supported")
		}
		f.BPE = setting.value == typeBPE
	case trainerSuffix:
		f.Rules.Suffix = setting.value != 0
	case trainerByteFallback:
		f.ByteFallback = setting.value != 0
	case trainerBOS:
		f.BOS = string(setting.data)
	case trainerEOS:
		f.EOS = string(setting.data)
	case trainerPad:
		f.Pad = string(setting.data)
	}
	return nil
}

func (r *Rules) set(setting field) error {
	switch setting.number {
	case normalizerCharsmap:
		r.Charsmap = setting.data
	case normalizerDummyPrefix:
		r.DummySpace = setting.value != 0
	case normalizerRemoveExtra:
		r.RemoveExtra = setting.value != 0
	case normalizerEscape:
		r.Escape = setting.value != 0
	}
	return nil
}

// checkPieces also notes the unknown and the user-defined ones.
func (f *File) checkPieces() error {
	byText := make(map[string]Kind, len(f.Pieces))
	var counts [Byte + 1]int
	for id, piece := range f.Pieces {
		score := float64(piece.Score)
		switch {
		case piece.Text == "" || !utf8.ValidString(piece.Text):
			return fmt.Errorf("piece %d is empty, or not valid UTF-8", id)
		case byText[piece.Text] != 0:
			return fmt.Errorf("piece %d repeats %.80q", id, piece.Text)
		case math.IsNaN(score) || math.IsInf(score, 0):
			return fmt.Errorf("piece %d has the score %v", id, score)
		case piece.Kind == Unknown:
			f.UnknownID = uint32(id)
		case piece.Kind == UserDefined:
			f.Rules.Kept = append(f.Rules.Kept, piece.Text)
		}
		byText[piece.Text] = piece.Kind
		counts[piece.Kind]++
	}
	if counts[Unknown] != 1 {
		return fmt.Errorf("it has %d unknown pieces, and must have one", counts[Unknown])
	}
	wanted := 0
	if f.ByteFallback {
		wanted = 256
	}
	if counts[Byte] != wanted {
		return fmt.Errorf("it has %d byte pieces, and its byte_fallback setting asks for %d", counts[Byte], wanted)
	}
	for b := range wanted {
		if text := fmt.Sprintf("<0x%02X>", b); byText[text] != Byte {
			return fmt.Errorf("it lacks the byte piece %s", text)
		}
	}
	return nil
}
