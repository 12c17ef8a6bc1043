# Codex CLI, on the model that it picks for the account.
kind: codex
family: openai
models: [gpt-6.3-astra, gpt-6.2-sol]
# Keeps prompts well under the 1,048,576 characters that the program accepts.
context_tokens: 272000
limits: {concurrency: 3}
