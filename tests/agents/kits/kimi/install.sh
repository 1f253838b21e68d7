# Installs Kimi Code as $1/bin/kimi, beside the Node 24 that it needs.
micromamba create --yes --quiet --prefix "$1/node" --override-channels --channel conda-forge nodejs=24
PATH="$1/node/bin:$PATH" npm install --global --prefix "$1" --no-audit --no-fund "@moonshot-ai/kimi-code@${RELEASE:-2.11.1}"
ln -sf ../node/bin/node "$1/bin/node"
