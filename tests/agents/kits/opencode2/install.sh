# Installs OpenCode 2 as $1/bin/opencode.
npm install --global --prefix "$1" --no-audit --no-fund "@opencode/cli@${RELEASE:-2.2.5}"
