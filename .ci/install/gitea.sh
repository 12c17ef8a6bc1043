# shellcheck shell=bash
# A real Gitea, for tests/it/gitea.rs. Its package brings its own git and perl, which stay off PATH.

TRIBUNAL_TEST_GITEA=$(from_conda_forge gitea 1.25.5 >&2 && command -v gitea)
export TRIBUNAL_TEST_GITEA
