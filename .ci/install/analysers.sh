# shellcheck shell=bash
# Real analysers, for tests/it/analysers.rs, and the linters of the project's own Python.

pip=26.3.1 ruff=0.17.8 semgrep=1.189.0 pytest=9.2.0 mypy=2.5.0

analysers=analysers-$ruff-$semgrep-$pytest-$mypy
install_analysers() {
  python3 -m venv "$CACHE/$analysers"
  # The pip that comes with Python 3.11 cannot resolve semgrep's dependencies.
  "$CACHE/$analysers/bin/pip" install --quiet "pip==$pip"
  "$CACHE/$analysers/bin/pip" install --quiet "ruff==$ruff" "semgrep==$semgrep" "pytest==$pytest" "mypy==$mypy"
}
install_once "$analysers" install_analysers
export TRIBUNAL_TEST_ANALYSERS=$CACHE/$analysers/bin
