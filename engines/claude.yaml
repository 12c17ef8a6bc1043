# Claude Code, on the model that it picks for the account.
kind: claude
family: anthropic
models: [claude-opus-5-6, claude-sonnet-5-6]
limits: {concurrency: 3}
