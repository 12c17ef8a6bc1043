# shellcheck shell=bash
# The real Claude Code, Codex and Gemini CLIs, for tests/it/vendor_clis.rs.

claude=2.1.358 codex=0.177.3 gemini=0.72.0

need_node

clis=clis-$claude-$codex-$gemini
install_once "$clis" npm install --prefix "$CACHE/$clis" --no-audit --no-fund --save-exact \
  "@anthropic-ai/claude-code@$claude" "@openai/codex@$codex" "@google/gemini-cli@$gemini"
export TRIBUNAL_TEST_CLIS=$CACHE/$clis/node_modules/.bin
