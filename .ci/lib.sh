# shellcheck shell=bash
# Helpers for the scripts in .ci/install.

CACHE=${TRIBUNAL_CI_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/tribunal-ci}

# install_once FOLDER COMMAND...: runs the command, which fills $CACHE/FOLDER, unless it has
# finished before. A folder's name holds its versions, so a new pin is a new install.
install_once() {
  local folder=$CACHE/${1:?}
  shift
  [[ -e $folder/.complete ]] && return
  rm -rf "$folder"
  mkdir -p "$CACHE"
  "$@"
  touch "$folder/.complete"
}

# from_conda_forge PACKAGE VERSION: installs it and puts it first on PATH.
from_conda_forge() {
  local folder=$1-$2
  if [[ ! -e $CACHE/$folder/.complete ]] && ! command -v micromamba >/dev/null; then
    echo "error: $1 $2 is needed. Put it on PATH, or install micromamba so that this script can fetch it." >&2
    exit 1
  fi
  install_once "$folder" micromamba create --yes --quiet --prefix "$CACHE/$folder" \
    --override-channels --channel conda-forge "$1=$2"
  export PATH=$CACHE/$folder/bin:$PATH
}

# need_node: makes sure that a recent Node.js, with npm, is first on PATH.
need_node() {
  local major
  major=$(node --print 'parseInt(process.versions.node)' 2>/dev/null || echo 0)
  if ((major < 26)) || ! command -v npm >/dev/null; then
    from_conda_forge nodejs 26.10.0
  fi
}
