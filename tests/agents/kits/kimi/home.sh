# Configures Kimi Code for the mock model on port $1.
mkdir -p ~/.kimi-code
cat > ~/.kimi-code/config.toml <<TOML
default_model = "mock"

[providers.mock]
type = "openai"
base_url = "http://127.0.0.1:$1/v1"
api_key = "offline-not-a-key"

[models.mock]
provider = "mock"
model = "mock-model"
max_context_size = 128000
capabilities = ["image_in", "tool_use"]

[models.small]
provider = "mock"
model = "mock-small"
max_context_size = 64000
TOML
echo KIMI_CODE_TRUST_WORKSPACE=1
