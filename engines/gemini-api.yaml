# The Gemini API.
kind: gemini-api
family: google
base_url: https://generativelanguage.googleapis.com
api_key_env: GEMINI_API_KEY
model: gemini-3.1-pro-preview
models: [gemini-3.1-pro-preview, gemini-3.8-flash]
limits: {requests_per_minute: 25}
