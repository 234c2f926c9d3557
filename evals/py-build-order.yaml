files:
  build.py: |
    def order(needs):
        """needs maps each target to the targets that must come before it."""
        return list(needs)
prompts:
  - >-
    Implement order() in build.py. A target that appears only as a need is in the result too. Whenever several targets
    are ready, the first in alphabetical order goes next. Raise ValueError on a cycle. A chain of 5,000 must work.
check: python3 check.py
checkFiles:
  check.py: |
    from build import order

    assert order({"app": ["lib", "cfg", "lib"], "lib": ["base"], "docs": []}) == ["base", "cfg", "docs", "lib", "app"]
    assert order({"a": ["b"], "c": []}) == ["b", "a", "c"]
    assert order({f"t{n}": [f"t{n + 1}"] for n in range(5000)})[0] == "t5000"
    for cycle in ({"a": ["a"]}, {"a": ["b"], "b": ["a"], "c": []}):
        try:
            order(cycle)
        except ValueError:
            continue
        raise AssertionError(cycle)
solution: |
  cat > build.py <<'PY'
  import graphlib, heapq
  def order(needs):
      sorter, ready, result = graphlib.TopologicalSorter(needs), [], []
      sorter.prepare()
      while sorter.is_active():
          for target in sorter.get_ready():
              heapq.heappush(ready, target)
          result.append(heapq.heappop(ready))
          sorter.done(result[-1])
      return result
  PY
tools: { expected: [edit|write] }
