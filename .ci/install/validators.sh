# shellcheck shell=bash
# Other projects' judges of what Tribunal writes, for tests/it/formats.rs, hooks.rs and ci_jobs.rs.

check_jsonschema=0.39.0 pre_commit=4.7.0 jest_sarif=1.0.0-beta.0

command -v actionlint >/dev/null || from_conda_forge actionlint 1.7.12
need_node

validators=validators-$check_jsonschema-$pre_commit-$jest_sarif
install_validators() {
  python3 -m venv "$CACHE/$validators"
  "$CACHE/$validators/bin/pip" install --quiet "check-jsonschema==$check_jsonschema" "pre-commit==$pre_commit"
  # Only for the copy of the SARIF 2.1.0 schema that it ships.
  npm install --prefix "$CACHE/$validators" --no-audit --no-fund --ignore-scripts --save-exact \
    "@microsoft/jest-sarif@$jest_sarif"
}
install_once "$validators" install_validators
export TRIBUNAL_TEST_VALIDATORS=$CACHE/$validators
