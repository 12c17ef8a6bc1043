# shellcheck shell=bash
# Chromium and its driver, for tests/it/dashboard.rs, and the tools that check the dashboard's code.

if ! command -v chromium >/dev/null; then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "error: the dashboard's test needs Chromium. Install it, and put it on PATH as chromium." >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core
fi

need_node

packages=(playwright-core@1.66.1 eslint@10.17.0 @eslint/js@10.0.1 typescript@7.1.2 @types/node@20.19.43 prettier@3.10.3)
browser=browser-$(cksum <<<"${packages[*]}" | cut -d' ' -f1)
install_once "$browser" npm install --prefix "$CACHE/$browser" --no-audit --no-fund --save-exact "${packages[@]}"
# Node and tsc look for packages beside the script that imports them.
ln -sfn "$CACHE/$browser/node_modules" tests/browser/node_modules
export PATH=$CACHE/$browser/node_modules/.bin:$PATH
