# Both need `tribunal` on PATH. They are verbose, since a review that lets git go ahead may still have findings.
- id: tribunal
  name: Tribunal
  description: Review the staged change
  entry: tribunal hook pre-commit
  language: system
  stages: [pre-commit]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0

- id: tribunal-push
  name: Tribunal
  description: Review what is pushed
  entry: tribunal hook pre-push
  language: system
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
