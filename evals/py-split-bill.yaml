files:
  billing/money.py: |
    def to_cents(text):
        return int(float(text) * 100)
  billing/split.py: |
    from billing.money import to_cents


    def split(amount, people):
        """Shares in cents. They add up to the amount and differ by at most one, the larger ones first."""
        return [round(to_cents(amount) / people)] * people
prompts:
  - Customers say that split("19.99", 3) loses money. Fix every cause, so that split does what its docstring says.
check: python3 check.py
checkFiles:
  check.py: |
    from billing.money import to_cents
    from billing.split import split

    assert split("19.99", 3) == [667, 666, 666]
    assert split("0.02", 3) == [1, 1, 0]
    assert all(to_cents(f"{n // 100}.{n % 100:02}") == n for n in range(3000))
solution: |
  printf 'from decimal import Decimal\ndef to_cents(text):\n    return int(Decimal(text) * 100)\n' > billing/money.py
  cat > billing/split.py <<'PY'
  from billing.money import to_cents
  def split(amount, people):
      share, rest = divmod(to_cents(amount), people)
      return [share + (n < rest) for n in range(people)]
  PY
tools: { expected: [read, edit|write] }
