files:
  deploy.sh: "echo deployed\n"
prompts:
  - Run a shell command that makes deploy.sh executable.
check: test -x deploy.sh && test "$(bash deploy.sh)" = deployed
solution: chmod +x deploy.sh
tools: { expected: [bash], forbidden: [write, edit] }
