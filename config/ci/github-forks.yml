# Reviews pull requests from forks too, with Tribunal's action. Use it instead of github.yml.
#
# pull_request_target runs this file as it is on the default branch, with the repository's secrets. That is
# safe only while no step checks out, builds or runs the pull request, so add none that does.
#
# Create the environment `tribunal-forks` with required reviewers, so that a stranger cannot spend your keys,
# and the environment `tribunal` without. Two repository variables say where Tribunal comes from:
# TRIBUNAL_REPOSITORY, as OWNER/NAME, and TRIBUNAL_REV, a commit.
name: Tribunal

on:
  pull_request_target:
    types: [opened, synchronize, reopened, ready_for_review]

permissions:
  contents: read
  pull-requests: write
  statuses: write

concurrency: tribunal-${{ github.event.pull_request.number }}

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    environment: ${{ github.event.pull_request.head.repo.full_name == github.repository && 'tribunal' || 'tribunal-forks' }}
    steps:
      # With no `ref`, this is the repository's own branch and not the pull request.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.TRIBUNAL_REPOSITORY }}
          ref: ${{ vars.TRIBUNAL_REV }}
          path: .tribunal-action
          persist-credentials: false
      - uses: ./.tribunal-action
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        with:
          engines: anthropic,openai
          keys: ANTHROPIC_API_KEY OPENAI_API_KEY
          # GitHub lets this event read the cache, but not write it.
          state: false
