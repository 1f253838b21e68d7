# Configures Kilo for the mock model on port $1. Unlike its default, it asks before shell commands.
mkdir -p ~/.config/kilo
cat > ~/.config/kilo/kilo.json <<JSON
{
  "autoupdate": false,
  "share": "disabled",
  "model": "mock/large",
  "enabled_providers": ["mock"],
  "permission": {"bash": "ask"},
  "provider": {
    "mock": {
      "name": "Mock",
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "http://127.0.0.1:$1/v1", "apiKey": "offline-not-a-key"},
      "models": {
        "large": {
          "name": "Mock Large",
          "limit": {"context": 200000, "output": 8000},
          "modalities": {"input": ["text", "image"], "output": ["text"]}
        },
        "small": {"name": "Mock Small", "limit": {"context": 100000, "output": 8000}}
      }
    }
  }
}
JSON
echo "KILO_DISABLE_MODELS_FETCH=1"
echo "KILO_DISABLE_LSP_DOWNLOAD=1"
# With any plugin configured, startup waits for an npm install that cannot succeed here.
echo "npm_config_offline=true"
# As after a first run, which installs the library for plugins.
mkdir ~/.config/kilo/node_modules
echo '{"packages": {"": {"dependencies": {"@kilocode/plugin": "*"}}}}' > ~/.config/kilo/package-lock.json
# On a busy machine, Kilo would ask whether to give up its snapshots.
echo "KILO_SNAPSHOT_TRACK_TIMEOUT_MS=600000"
