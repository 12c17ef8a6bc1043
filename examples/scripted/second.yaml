review:
  delay: 900ms
  score: 2
  findings:
    - path: b/shop/orders.py
      line: 13
      severity: high
      title: Wrong sign, so a refund raises the balance
      quote: sum(order.prices) + sum(order.refunds)
    - path: shop/orders.py
      line: 30
      severity: medium
      title: refund_rate divides by zero for a free order
      quote: return sum(order.refunds) / sum(order.prices)

verify:
  rulings:
    - title: no refunds
      ruling: upheld
      reason: The list starts empty, and nothing guards the division.
