# shellcheck shell=bash
command -v shellcheck >/dev/null || from_conda_forge shellcheck 0.11.0
