review:
  delay: 400ms
  score: 3
  findings:
    - path: shop/orders.py
      line: 14
      severity: high
      title: balance() should subtract refunds
      quote: return sum(order.prices) + sum(order.refunds)
    - path: shop/ledger.py
      line: 88
      severity: high
      title: The ledger is written without a lock
      quote: ledger.append(entry)
