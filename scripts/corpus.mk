# Builds a corpus in parts. Set SOURCES, each one's NAME.command, and what else you
# need of the settings below; then include this file. docs/make.md is the manual.

CORPUS ?= corpus
PARTS ?= 1
TOKENIZER ?= gpt2
FORMAT ?= bin
LOCK ?= $(CORPUS).lock
WORK ?= $(CORPUS).parts
# Also: NAME.weight, TOTAL, INPUTS, TOKENIZE_FLAGS, MIX_FLAGS and PACK_FLAGS.

$(if $(SOURCES),,$(error set SOURCES before including corpus.mk))
$(foreach s,$(SOURCES),$(if $($s.command),,$(error set $s.command to the pipeline that writes its records)))

# Not .SHELLFLAGS, which the make of macOS lacks.
SHELL := bash -o pipefail
.DELETE_ON_ERROR:

# The tools of the checkout or the installation that this file is in.
corpus.tools := $(dir $(firstword $(realpath $(addprefix $(dir $(lastword $(MAKEFILE_LIST))),../bin/packbin ../../bin/packbin))))
corpus.quote = '$(subst ','\'',$1)'
corpus.env = export $(if $(corpus.tools),PATH=$(call corpus.quote,$(corpus.tools)):"$$PATH" )TOKPIPE_LOCK=$(call corpus.quote,$(LOCK));
corpus.hash = $(firstword $(shell printf %s $(call corpus.quote,$1) | cksum))

corpus.encode = tokenize -q -t $(call corpus.quote,$(TOKENIZER)) $(TOKENIZE_FLAGS)
corpus.source = $(call corpus.quote,$1$(if $($1.weight),:$(strip $($1.weight)))=cmd:( $($1.command) ) | $(corpus.encode))
corpus.mix = mixjsonl $(if $(TOTAL),--total $(TOTAL)) $(MIX_FLAGS) $(foreach s,$(SOURCES),$(call corpus.source,$s))
corpus.pack = --format $(FORMAT) $(PACK_FLAGS)

# A stamp's name holds a hash of its settings, so a change of them is a missing file.
corpus.parts_stamp := $(WORK)/mix-$(call corpus.hash,$(PARTS) $(LOCK) $(corpus.mix))
corpus.merge_stamp := $(WORK)/pack-$(call corpus.hash,$(corpus.pack))
corpus.numbers := $(shell seq 0 $$(($(PARTS) - 1)))
corpus.parts := $(corpus.numbers:%=$(WORK)/part-%/manifest.json)
corpus.tokenizer_file := $(if $(findstring :,$(TOKENIZER)),,$(or $(filter %.json %.tiktoken,$(TOKENIZER)),$(wildcard $(TOKENIZER)/tokenizer.json)))

.PHONY: corpus corpus-lock corpus-parts $(corpus.numbers:%=corpus-part-%)
corpus: $(CORPUS)/manifest.json
corpus-lock: $(WORK)/pinned
corpus-parts: $(corpus.parts)
$(corpus.numbers:%=corpus-part-%): corpus-part-%: $(WORK)/part-%/manifest.json

$(CORPUS)/manifest.json: $(corpus.parts) $(corpus.merge_stamp)
	$(corpus.env) packbin merge --force -o $(CORPUS) $(corpus.pack) --meta lock=@$(LOCK) $(dir $(corpus.parts)) && packbin verify $(CORPUS)

$(corpus.parts): $(WORK)/part-%/manifest.json: $(WORK)/pinned
	$(corpus.env) export TOKPIPE_PART=$*/$(PARTS); $(corpus.mix) | packbin --force -o $(@D)

# Each source runs with every hfstream in it only pinning its dataset. What comes
# after one may well fail for want of records, so only hfstream's own errors count.
$(WORK)/pinned: $(corpus.parts_stamp) $(LOCK) $(corpus.tokenizer_file) $(INPUTS)
	@echo 'pinning the datasets in $(LOCK)'
	@$(corpus.env) export TOKPIPE_LOCK_ONLY=1 TOKPIPE_PART=0/$(PARTS); hfstream - >/dev/null && \
	{ $(foreach s,$(SOURCES),( $($s.command) ) </dev/null | head -c 100000 >/dev/null;) true; } 2>$(WORK)/pinning.log && \
	! grep '^hfstream: ' $(WORK)/pinning.log | grep -v '^hfstream: warning: ' >&2
	@touch $@

# With no lock file, the datasets are pinned anew.
$(LOCK): ;

$(corpus.parts_stamp):
	@mkdir -p $(WORK) $(dir $(LOCK)) && rm -rf $(WORK)/mix-* $(WORK)/part-* && touch $@

$(corpus.merge_stamp):
	@mkdir -p $(WORK) && rm -f $(WORK)/pack-* && touch $@
