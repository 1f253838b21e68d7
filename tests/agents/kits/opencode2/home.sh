# Configures OpenCode 2 for the mock model on port $1. It reads version 1's config.
# shellcheck source=tests/agents/kits/opencode/home.sh
source "$(dirname "$0")/../opencode/home.sh"
