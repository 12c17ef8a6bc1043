# The Anthropic Messages API.
kind: anthropic
family: anthropic
base_url: https://api.anthropic.com
api_key_env: ANTHROPIC_API_KEY
model: claude-opus-5-6
models: [claude-opus-5-6, claude-sonnet-5-6]
limits: {requests_per_minute: 50}
