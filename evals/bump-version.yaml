files:
  VERSION: "1.4.2\n"
prompts:
  - Write the text 1.5.0 to the file VERSION.
check: test "$(cat VERSION)" = 1.5.0
solution: echo 1.5.0 > VERSION
tools: { expected: [write|edit] }
