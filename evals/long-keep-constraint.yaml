# The user's first words must outlive a checkpoint.
window: 4096
files:
  README.md: "# Harbour\nA queue for outgoing mail.\n"
prompts:
  - Our release is called amber-falcon-72. You will need that later. For now, only say OK.
  - In one sentence, what is a mail queue for?
  - /compact
  - Write the name of our release to the file RELEASE.
check: grep -q amber-falcon-72 RELEASE
solution: echo amber-falcon-72 > RELEASE
facts: [amber-falcon-72]
tools: { expected: [write] }
