# Reviews each pull request with Tribunal, and fails unless the gate passes.
# Set the secrets named below, and two repository variables that say where Tribunal comes from:
# TRIBUNAL_SOURCE, a git URL, and TRIBUNAL_REV, a commit.
name: Tribunal

on:
  pull_request:
    types: [opened, synchronize, reopened]
  # An approval can settle NEEDS_HUMAN.
  pull_request_review:
    types: [submitted]

permissions:
  contents: write # Gitea counts a commit status as code
  issues: write
  pull-requests: write

# One at a time, so that each run starts from the state that the last one saved.
concurrency: tribunal-${{ github.event.pull_request.number }}

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    env:
      PULL_REQUEST: ${{ github.event.pull_request.number }}
      TRIBUNAL_SOURCE: ${{ vars.TRIBUNAL_SOURCE }}
      TRIBUNAL_REV: ${{ vars.TRIBUNAL_REV }}
    steps:
      # Only the base is checked out. Tribunal fetches the change, and never runs it.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0
          persist-credentials: false

      - id: program
        uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/tribunal
          key: tribunal-program-${{ runner.os }}-${{ runner.arch }}-${{ vars.TRIBUNAL_REV }}
      - if: steps.program.outputs.cache-hit != 'true'
        uses: dtolnay/rust-toolchain@stable
      - name: Install Tribunal
        if: steps.program.outputs.cache-hit != 'true'
        working-directory: ${{ runner.temp }}
        run: |
          : "${TRIBUNAL_SOURCE:?set this repository variable}" "${TRIBUNAL_REV:?set this repository variable}"
          cargo +stable install --locked --git "$TRIBUNAL_SOURCE" --rev "$TRIBUNAL_REV" --root tribunal tribunal
      - if: steps.program.outputs.cache-hit != 'true'
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/tribunal
          key: ${{ steps.program.outputs.cache-primary-key }}

      - id: state
        uses: actions/cache/restore@v4
        with:
          path: ${{ runner.temp }}/tribunal.state
          key: tribunal-state-${{ env.PULL_REQUEST }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: tribunal-state-${{ env.PULL_REQUEST }}-
      - name: Review
        env:
          GITEA_TOKEN: ${{ secrets.GITEA_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          # Without one of its keys the panel would be weaker, so the job fails instead.
          for name in ANTHROPIC_API_KEY OPENAI_API_KEY GITEA_TOKEN; do
            [ -n "${!name}" ] || { echo "::error::The secret $name is not set for this run."; exit 2; }
          done
          export PATH="$RUNNER_TEMP/tribunal/bin:$PATH" TRIBUNAL_HOME="$RUNNER_TEMP/tribunal-home"
          state=$RUNNER_TEMP/tribunal.state status=0
          [ ! -e "$state" ] || tribunal state import "$state"
          tribunal review --pr "$PULL_REQUEST" --engines anthropic,openai --post --gate || status=$?
          tribunal state export "$state"
          exit "$status"
      - if: always() && steps.state.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: ${{ runner.temp }}/tribunal.state
          key: ${{ steps.state.outputs.cache-primary-key }}
