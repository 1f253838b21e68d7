# Installs Kilo as $1/bin/kilo.
npm install --global --prefix "$1" --no-audit --no-fund "@kilocode/cli@${RELEASE:-7.7.7}"
