files:
  README.md: "# Kite\n"
prompts:
  - Create a .gitignore file that ignores node_modules and dist.
check: |
  git check-ignore -q node_modules/a.js
  git check-ignore -q dist/a.js
  ! git check-ignore -q src/a.js
solution: printf 'node_modules\ndist\n' > .gitignore
tools: { expected: [write] }
