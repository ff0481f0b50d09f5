
// Appended by build-hf.sh, which routes some calls of the binding through these.
// pkg/internal/hfengine is the other side of each convention.

/// Loads a tokenizer that neither truncates nor pads. A damaged file can make
/// the library panic, which would abort the process at the C boundary.
fn tokpipe_load(json: &[u8]) -> tokenizers::Result<Tokenizer> {
    std::panic::set_hook(Box::new(|_| {}));
    let mut tokenizer = std::panic::catch_unwind(|| Tokenizer::from_bytes(json))
        .unwrap_or_else(|_| Err("its parts contradict each other".into()))
        .map_err(|error| error.to_string().replace('\0', "\\0"))?;
    tokenizer.with_padding(None).with_truncation(None)?;
    Ok(tokenizer)
}

/// NUL would end a C string, so it travels as 0xFF, which UTF-8 never uses.
fn tokpipe_from_c(text: &CStr) -> Vec<u8> {
    text.to_bytes().iter().map(|&b| if b == 0xFF { 0 } else { b }).collect()
}

/// Decodes with NUL as 0xFF again. A failure is the one byte 0xFE.
fn tokpipe_decode(tokenizer: &UnifiedTokenizer, ids: &[u32], skip_specials: bool) -> Result<Vec<u8>, ()> {
    Ok(match std::panic::catch_unwind(|| tokenizer.decode(ids, skip_specials)) {
        Ok(Ok(text)) => text.bytes().map(|b| if b == 0 { 0xFF } else { b }).collect(),
        _ => vec![0xFE],
    })
}

/// Encodes ids alone. The binding answers a failure with no ids, as if the
/// text were empty; this answers with the one id u32::MAX.
fn tokpipe_encode(tokenizer: &UnifiedTokenizer, text: &str) -> Result<EncodingDetails, ()> {
    let UnifiedTokenizer::HuggingFace(tokenizer) = tokenizer else { return Err(()) };
    let ids = match std::panic::catch_unwind(|| tokenizer.encode_fast(text, false)) {
        Ok(Ok(encoding)) => encoding.get_ids().to_vec(),
        _ => vec![u32::MAX],
    };
    Ok(EncodingDetails { ids, type_ids: None, tokens: None, special_tokens_mask: None, attention_mask: None, offsets: None })
}

/// Stands in for the binding's git dependency. The native engine reads rank files.
mod tiktoken_rs {
    pub type Rank = u32;
    pub enum CoreBPE {}

    impl CoreBPE {
        pub fn new<R, S>(_ranks: R, _specials: S, _pattern: &str) -> Result<Self, &'static str> {
            Err("this build reads no rank files")
        }
        pub fn encode<S>(&self, _text: &str, _specials: S) -> (Vec<Rank>, usize) {
            match *self {}
        }
        pub fn decode(&self, _ids: Vec<Rank>) -> Result<String, ()> {
            match *self {}
        }
    }
}
