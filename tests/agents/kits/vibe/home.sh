# Configures Mistral Vibe for the mock model on port $1, with the project folder already trusted.
mkdir -p ~/.vibe
cat > ~/.vibe/config.toml <<TOML
active_model = "mock-model"
enable_telemetry = false
enable_update_checks = false

[[providers]]
name = "mock"
api_base = "http://127.0.0.1:$1/v1"
api_key_env_var = "MOCK_API_KEY"
api_style = "openai"

[[models]]
name = "mock-model"
provider = "mock"
alias = "mock-model"
supports_images = true
TOML
echo "trusted = [\"$PWD\"]" > ~/.vibe/trusted_folders.toml
echo MOCK_API_KEY=offline-not-a-key
