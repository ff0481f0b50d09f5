// Package hfengine runs Hugging Face tokenizers itself, through cgo. It is the
// oracle for the native engine, and the way to WordPiece and Unigram.
//
// It is compiled only under the build tag hf; see scripts/dev/build-hf.sh.
package hfengine
