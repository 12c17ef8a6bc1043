#!/bin/sh
# Makes a small repository to practise on, and a home for Tribunal with two engines whose answers are scripted.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
folder=${1:?usage: start.sh NEW_FOLDER}
if [ -e "$folder" ]; then
  echo "$folder already exists. Delete it to start afresh, or name another folder." >&2
  exit 2
fi
mkdir "$folder" "$folder/home" "$folder/shop"
cp "$here/config.yaml" "$here/engine.sh" "$folder/home"
cd "$folder/shop"

git init -q -b main
git config user.name "Practice"
git config user.email "practice@example.com"
git config commit.gpgsign false
# With fixed dates, the ids are those that the guides show.
export GIT_AUTHOR_DATE="2026-01-01T12:00:00Z" GIT_COMMITTER_DATE="2026-01-01T12:00:00Z"

cat >orders.py <<'END'
from dataclasses import dataclass, field


@dataclass
class Order:
    prices: list[int]
    refunds: list[int] = field(default_factory=list)


def balance(order: Order) -> int:
    return sum(order.prices)
END
git add orders.py
git commit -q -m "Add orders"

git checkout -q -b refunds
git show main:orders.py | sed '$d' >orders.py
cat >>orders.py <<'END'
    return sum(order.prices) + sum(order.refunds)


def refund(order: Order, amount: int) -> None:
    if amount <= 0:
        raise ValueError("a refund must be positive")
    order.refunds.append(amount)


def average_refund(order: Order) -> float:
    return sum(order.refunds) / len(order.refunds)
END
git commit -q -a -m "Take refunds off the balance"
