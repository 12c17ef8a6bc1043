# shellcheck shell=bash
# A real NATS server, for tests/it/fleet*.rs and benches/fleet.rs.

# The package is unpacked and not installed, since installing it starts a service. Apt's lists are
# fetched into the same folder, so that this needs no root and works on a machine that has none.
unpack_nats() (
  mkdir -p "$1/lists/partial"
  cd "$1" || exit
  local apt=(apt-get -qq -o "Dir::State::Lists=$1/lists" -o "Dir::Cache=$1/lists" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update && "${apt[@]}" download nats-server && dpkg -x nats-server_*.deb . && rm -r lists nats-server_*.deb
)

if ! command -v nats-server >/dev/null; then
  if ! command -v apt-get >/dev/null; then
    echo "error: nats-server 2.9 or later is needed. Put it on PATH." >&2
    exit 1
  fi
  # The distribution's release fixes the version: 2.9.10 in Debian 12.
  install_once nats-server unpack_nats "$CACHE/nats-server"
  export PATH=$PATH:$CACHE/nats-server/usr/sbin:$CACHE/nats-server/usr/bin
fi
if ! command -v openssl >/dev/null; then
  from_conda_forge openssl 3
fi
