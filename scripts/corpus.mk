# Builds a corpus: PARTS jobs fill a cache of encoded chunks, and one mix then writes the shards.
# Set SOURCES, each one's NAME.command, and what else you need of the settings below; then
# include this file. docs/make.md is the manual.
#
# This file decides what is out of date, and make/steps.sh does the work. It keeps to GNU make 3.81.

CORPUS ?= corpus
PARTS ?= 1
TOKENIZER ?= gpt2
FORMAT ?= bin
LOCK ?= $(corpus.dir).lock
WORK ?= $(corpus.dir).parts
# Also: NAME.weight, TOTAL, INPUTS, TOKENIZE_FLAGS, MIX_FLAGS and PACK_FLAGS.

# A comment after a setting leaves blanks at the end of its value.
corpus.dir = $(strip $(CORPUS))
corpus.count = $(patsubst %k,%000,$(strip $(PARTS)))
corpus.tokenizer = $(strip $(TOKENIZER))
corpus.lock = $(strip $(LOCK))
corpus.work = $(strip $(WORK))

$(if $(strip $(SOURCES)),,$(error set SOURCES before including corpus.mk))
$(foreach s,$(SOURCES),$(if $(strip $($s.command)),,$(error set $s.command to the pipeline that writes its records)))
$(foreach v,CORPUS LOCK WORK,$(if $(filter 1,$(words $($v))),,$(error set $v to one path without spaces)))

# Not .SHELLFLAGS, which the make of macOS lacks.
SHELL := bash -o pipefail
.DELETE_ON_ERROR:

corpus.quote = '$(subst ','\'',$1)'
corpus.steps := bash $(call corpus.quote,$(dir $(realpath $(lastword $(MAKEFILE_LIST))))make/steps.sh)

corpus.numbers := $(shell (($(corpus.count) > 0)) && seq 0 $$(($(corpus.count) - 1)))
$(if $(corpus.numbers),,$(error set PARTS to a number above zero))

# The lines of the settings file, which steps.sh runs as shell code. PARTS is not among them, since it changes no byte.
corpus.source = add_source $(call corpus.quote,$1$(if $(strip $($1.weight)),:$(strip $($1.weight)))) $(call corpus.quote,$($1.command))
corpus.settings = $(call corpus.quote,lock=$(call corpus.quote,$(corpus.lock))) \
  $(call corpus.quote,flags_of tokenize -t $(call corpus.quote,$(corpus.tokenizer)) $(TOKENIZE_FLAGS)) \
  $(call corpus.quote,flags_of mixjsonl $(if $(strip $(TOTAL)),--total $(strip $(TOTAL))) $(MIX_FLAGS)) \
  $(foreach s,$(SOURCES),$(call corpus.quote,$(call corpus.source,$s)))
corpus.pack = -o $(corpus.dir) --format $(strip $(FORMAT)) $(PACK_FLAGS)

# $(call corpus.hash,LINES) ignores the blanks that end a line, also before its closing quote.
corpus.hash = $(firstword $(shell printf '%s\n' $1 | sed "s/[[:blank:]]*\('\{0,1\}\)\$$/\1/" | cksum))

# The stamps are in a folder named by the settings, so a change of those is a missing file.
corpus.job := $(corpus.work)/job-$(call corpus.hash,$(corpus.settings))
corpus.packing := $(call corpus.hash,$(call corpus.quote,$(corpus.pack)))
corpus.part := $(corpus.job)/parts-$(words $(corpus.numbers))/
corpus.parts := $(addprefix $(corpus.part),$(corpus.numbers))

corpus.tokenizer_file := $(if $(findstring :,$(TOKENIZER)),,$(or $(filter %.json %.tiktoken,$(TOKENIZER)),$(wildcard $(corpus.tokenizer)/tokenizer.json)))
# The files of a chat template count without being named, as the tokenizer's does.
corpus.chat_flags := $(filter --chat --chat-template=%,$(subst --chat-template ,--chat-template=,$(strip $(TOKENIZE_FLAGS) $(MIX_FLAGS))))
corpus.model_dir := $(if $(corpus.chat_flags),$(dir $(corpus.tokenizer_file)))
corpus.templates := $(wildcard $(patsubst --chat-template=%,%,$(filter-out --chat,$(corpus.chat_flags))) \
  $(foreach f,chat_template.jinja additional_chat_templates/*.jinja tokenizer_config.json special_tokens_map.json,$(corpus.model_dir:%=%$f)))
# These are globs to steps.sh, so a question mark can stand for an escaped space.
corpus.inputs := $(sort $(subst \ ,?,$(INPUTS)) $(corpus.tokenizer_file) $(corpus.templates))

# Times alone do not show a file that has gone, or that an older one has replaced.
corpus.fresh := $(shell $(corpus.steps) fresh $(corpus.job) $(corpus.lock) $(corpus.dir) $(corpus.packing))
ifneq ($(corpus.inputs),$(strip $(shell cat $(corpus.job)/inputs 2>/dev/null)))
corpus.fresh :=
endif

# $(call corpus.append,FILE,WORDS) is a recipe line for each hundred words, so that none outgrows the system's limit.
define corpus.append
$(if $2,@printf '%s\n' $(foreach w,$(wordlist 1,100,$2),$(call corpus.quote,$w)) >>$1
$(call corpus.append,$1,$(wordlist 101,$(words $2),$2)))
endef

.PHONY: corpus corpus-lock corpus-parts corpus-plan corpus-prune corpus-clean corpus.always $(corpus.numbers:%=corpus-part-%)
corpus: $(corpus.dir)/manifest.json
corpus-lock: $(corpus.job)/pinned
corpus-parts: $(corpus.parts)
$(corpus.numbers:%=corpus-part-%): corpus-part-%: $(corpus.part)%

$(corpus.dir)/manifest.json: $(corpus.job)/pinned $(if $(filter corpus,$(corpus.fresh)),,$(corpus.parts) corpus.always)
	$(corpus.steps) mix $(corpus.job) $(corpus.dir) $(corpus.packing) $(corpus.pack)

$(corpus.parts): $(corpus.part)%: $(corpus.job)/pinned
	$(corpus.steps) fill $(corpus.job) $*/$(words $(corpus.numbers))

# The file "found" has the inputs that make found in another folder, through VPATH.
$(corpus.job)/pinned: $(corpus.lock) $(corpus.tokenizer_file) $(INPUTS) $(if $(filter inputs,$(corpus.fresh)),,corpus.always)
	@echo 'pinning the datasets in $(corpus.lock)'
	@rm -rf $(@D) && mkdir -p $(@D) $(dir $(corpus.lock)) && touch $(@D)/inputs $(@D)/found
	@printf '%s\n' $(corpus.settings) >$(@D)/settings
	$(call corpus.append,$(@D)/inputs,$(corpus.inputs))
	$(call corpus.append,$(@D)/found,$(filter-out $(corpus.inputs) $(corpus.lock:./%=%) corpus.always,$^))
	@$(corpus.steps) pin $(@D)

# With no lock file, the datasets are pinned anew.
$(corpus.lock): ;

corpus-plan corpus-prune: corpus-%: $(corpus.job)/pinned
	@$(corpus.steps) $* $(corpus.job)

corpus-clean:
	$(corpus.steps) clean $(corpus.job) $(corpus.dir)
