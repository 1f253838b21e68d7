# Installs Pi as $1/bin/pi, beside the Node 22 that it needs.
micromamba create --yes --quiet --prefix "$1/node" --override-channels --channel conda-forge nodejs=22
PATH="$1/node/bin:$PATH" npm install --global --prefix "$1" --no-audit --no-fund "@earendil-works/pi-coding-agent@${RELEASE:-1.11.0}"
ln -sf ../node/bin/node "$1/bin/node"
