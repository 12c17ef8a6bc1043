#!/bin/sh
# An engine with scripted answers. It knows the two bugs of the practice repository, and nothing else.
set -eu
prompt=$(cat)
request=$(tr -d ' \n' <"$TRIBUNAL_REQUEST")

# A later review is given only the files that have changed since.
has() { echo "$request" | grep -qF '"orders.py"' && grep -qF "$1" orders.py; }

# The backticks are Markdown, and no command.
# shellcheck disable=SC2016
review() {
  findings='' score=5
  if has '+ sum(order.refunds)'; then
    score=2
    findings='{"path": "orders.py", "line": 11, "severity": "high", "category": "correctness", "impact": "breaks",
      "title": "Refunds are added to the balance instead of subtracted",
      "rationale": "Refunds are stored as positive amounts, so each one raises what the customer owes.",
      "trigger": "An order of 2000 with a refund of 500 has a balance of 2500.",
      "quote": "return sum(order.prices) + sum(order.refunds)",
      "fix": "Replace `+ sum(order.refunds)` with `- sum(order.refunds)`"}'
  fi
  if has '/ len(order.refunds)'; then
    findings="${findings:+$findings,}"'{"path": "orders.py", "line": 21, "severity": "medium", "category": "correctness",
      "impact": "breaks", "title": "average_refund divides by zero",
      "rationale": "The list of refunds can be empty, and then ZeroDivisionError is raised.",
      "trigger": "An order that has no refund.", "quote": "return sum(order.refunds) / len(order.refunds)",
      "fix": "Return 0.0 for an empty list."}'
  fi
  files=$(echo "$request" | grep -o '"files":\[[^]]*\]' | cut -d : -f 2-)
  printf '{"reviewed": %s, "findings": [%s], "intent": {"verdict": "pass", "reason": "It adds refunds."},
    "scores": [{"criterion": "correctness", "score": %s}, {"criterion": "security", "score": 5}]}' \
    "$files" "$findings" "$score"
}

verify() {
  rulings=$(echo "$request" | grep -o '"id":"[^"]*"' | cut -d : -f 2 |
    sed 's/.*/{"claim": &, "ruling": "upheld", "impact": "breaks", "reason": "The code does what the claim says."}/' |
    paste -s -d , -)
  printf '{"rulings": [%s]}' "$rulings"
}

case $request in
*'"role":"rubric"'*)
  echo '{"criteria": [{"id": "correctness", "description": "Balances are exact.", "weight": 0.7},
    {"id": "security", "description": "Amounts are validated.", "weight": 0.3}],
    "severity_ladder": {"critical": "Money is lost.", "high": "A usual order is wrong.",
    "medium": "An unusual order is wrong.", "low": "A test is missing.", "info": "A name is unclear."}}'
  ;;
*'"role":"review"'*) review ;;
*'"role":"verify"'*) verify ;;
*'"role":"ask"'*)
  case $prompt in
  *'average_refund divides by zero'*) echo '{"answer": "A new order has no refunds, and nothing checks for that before the division."}' ;;
  *) echo '{"answer": "refund() accepts only positive amounts, so balance() has to subtract them."}' ;;
  esac
  ;;
*)
  echo "The practice engines have no scripted answer for this role." >&2
  exit 1
  ;;
esac
