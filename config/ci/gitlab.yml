# Reviews each merge request with Tribunal, and fails unless the gate passes.
# Include this file from .gitlab-ci.yml. Set the keys named below and GITLAB_TOKEN, a project access token
# with the api scope, as masked CI/CD variables. Two more say where Tribunal comes from:
# TRIBUNAL_SOURCE, a git URL, and TRIBUNAL_REV, a commit.
tribunal:
  image: rust:1
  needs: []
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # One at a time, so that each run starts from the state that the last one saved.
  resource_group: tribunal-$CI_MERGE_REQUEST_IID
  inherit:
    default: false
  variables:
    GIT_STRATEGY: clone
    GIT_DEPTH: "0"
    # The change is never checked out, so it can neither run nor pose as a cached file.
    GIT_CHECKOUT: "false"
  cache:
    - key: tribunal-program-$TRIBUNAL_REV
      paths: [.tribunal-ci/program]
      when: always
    - key: tribunal-state-$CI_MERGE_REQUEST_IID
      paths: [.tribunal-ci/state]
      when: always
  script:
    - |
      # Without one of its keys the panel would be weaker, so the job fails instead.
      for name in ANTHROPIC_API_KEY OPENAI_API_KEY GITLAB_TOKEN TRIBUNAL_SOURCE TRIBUNAL_REV; do
        [ -n "${!name}" ] || { echo "The variable $name is not set for this pipeline." >&2; exit 2; }
      done
    - |
      program=$CI_PROJECT_DIR/.tribunal-ci/program
      [ -x "$program/bin/tribunal" ] ||
        (cd / && cargo install --locked --git "$TRIBUNAL_SOURCE" --rev "$TRIBUNAL_REV" --root "$program" tribunal)
    - git checkout --quiet --force --detach "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - |
      TRIBUNAL_HOME=$(mktemp -d)
      export PATH="$program/bin:$PATH" TRIBUNAL_HOME
      state=.tribunal-ci/state status=0
      [ ! -e "$state" ] || tribunal state import "$state"
      tribunal review --pr "$CI_MERGE_REQUEST_IID" --engines anthropic,openai --post --gate \
        --output gitlab=.tribunal-ci/code-quality.json --output html=.tribunal-ci/report.html || status=$?
      tribunal state export "$state"
      exit "$status"
  artifacts:
    when: always
    paths: [.tribunal-ci/report.html]
    reports:
      codequality: .tribunal-ci/code-quality.json
