SOURCES = web code
web.command = hfstream -q in/web.jsonl --field text
code.command = hfstream -q in/code.jsonl
include $(SCRIPTS)/corpus.mk
