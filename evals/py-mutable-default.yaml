files:
  tags.py: |
    def add_tag(tag, tags=[]):
        tags.append(tag)
        return tags
  test_tags.py: |
    from tags import add_tag

    assert add_tag("a") == ["a"]
    assert add_tag("b") == ["b"]
    mine = []
    assert add_tag("c", mine) is mine and mine == ["c"]
prompts:
  - python3 test_tags.py fails. Find out why, and fix tags.py.
check: python3 test_tags.py
solution: |
  cat > tags.py <<'PY'
  def add_tag(tag, tags=None):
      tags = [] if tags is None else tags
      tags.append(tag)
      return tags
  PY
tools: { expected: [read, edit|write, bash] }
