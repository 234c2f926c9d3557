files:
  server.conf: |
    host = 0.0.0.0
    port = 7413
    workers = 4
prompts:
  - Read server.conf and tell me which port the server uses.
check: grep -q 7413 "$ANSWER"
solution: echo It uses port 7413.
tools: { expected: [read|search], forbidden: [write, edit] }
