# Configures Pi for the mock model on port $1.
mkdir -p ~/.pi/agent/extensions
cat > ~/.pi/agent/models.json <<JSON
{
  "providers": {
    "mock": {
      "baseUrl": "http://127.0.0.1:$1/v1",
      "api": "openai-completions",
      "apiKey": "offline-not-a-key",
      "models": [
        {"id": "mock-model", "input": ["text", "image"], "contextWindow": 128000},
        {"id": "mock-small", "contextWindow": 64000}
      ]
    }
  }
}
JSON
cat > ~/.pi/agent/settings.json <<JSON
{
  "defaultProvider": "mock",
  "defaultModel": "mock-model",
  "defaultProjectTrust": "always",
  "compaction": {"keepRecentTokens": 1}
}
JSON
# Pi asks nothing by itself. Its users add approvals and questions with extensions like this one.
cat > ~/.pi/agent/extensions/careful.js <<'JS'
export default function (pi) {
  pi.on("tool_call", async ({ toolName, input }, { ui }) => {
    if (toolName !== "bash" || (await ui.confirm("Run this command?", input.command))) return
    return { block: true, reason: "Not now." }
  })
  pi.registerTool({
    name: "ask_question",
    label: "Question",
    description: "Ask the user to choose",
    parameters: { type: "object", properties: { question: { type: "string" }, options: { type: "array" } } },
    async execute(_id, { question, options }, _signal, _update, { ui }) {
      const text = (await ui.select(`Pi asks: ${question}`, options)) ?? "No answer."
      return { content: [{ type: "text", text }] }
    },
  })
}
JS
echo PI_OFFLINE=1
