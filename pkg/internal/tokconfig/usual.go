package tokconfig

// Usual lists the spellings by which a special token is known to have a role, such as "eos_token", where no file says so.
func Usual(role string) []string {
	switch role {
	case "eos_token":
		return []string{"<|endoftext|>", "<|end_of_text|>", "<eos>", "<|eos|>", "</s>", "<｜end▁of▁sentence｜>"}
	case "bos_token":
		return []string{"<|begin_of_text|>", "<|startoftext|>", "<bos>", "<|bos|>", "<s>", "<｜begin▁of▁sentence｜>"}
	case "pad_token":
		return []string{"<pad>", "<|pad|>", "[PAD]", "<|padding|>", "<｜▁pad▁｜>"}
	case "unk_token":
		return []string{"<unk>", "<|unk|>", "[UNK]"}
	}
	return nil
}
