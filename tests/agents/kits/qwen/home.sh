# Configures Qwen Code for the mock model on port $1.
mkdir -p ~/.qwen
cat > ~/.qwen/settings.json <<JSON
{
  "general": {"enableAutoUpdate": false},
  "model": {"generationConfig": {"maxRetries": 1, "contextWindowSize": 128000}},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "openai"}},
  "tools": {"approvalMode": "default", "useRipgrep": false}
}
JSON
cat <<SETTINGS
OPENAI_BASE_URL=http://127.0.0.1:$1/v1
OPENAI_API_KEY=offline-not-a-key
OPENAI_MODEL=mock-model
SETTINGS
