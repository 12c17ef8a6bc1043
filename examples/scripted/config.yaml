# Three scripted engines. Their answers were written for this example; no model is called.
engines:
  first: {kind: scripted, script: first.yaml, family: alpha}
  second: {kind: scripted, script: second.yaml, family: beta}
  third: {kind: scripted, script: third.yaml, family: gamma}
panel: [first, second, third]
