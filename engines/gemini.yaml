# Gemini CLI. Without a model it would spend an extra call on choosing one.
kind: gemini
family: google
model: gemini-3.1-pro-preview
models: [gemini-3.1-pro-preview, gemini-3.8-flash]
limits: {concurrency: 2}
