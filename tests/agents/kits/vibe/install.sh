# Installs Mistral Vibe as $1/bin/vibe, with the Python 3.12 that it needs.
micromamba create --yes --quiet --prefix "$1/python" --override-channels --channel conda-forge python=3.12 pip
"$1/python/bin/python" -m pip install --quiet --disable-pip-version-check --root-user-action ignore "mistral-vibe==${RELEASE:-3.0.2}"
mkdir -p "$1/bin"
ln -sf ../python/bin/vibe "$1/bin/vibe"
