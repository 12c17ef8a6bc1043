# Antigravity CLI, driven as its documentation says. Untested against the real program.
kind: agy
family: google
limits: {concurrency: 2}
