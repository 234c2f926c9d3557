prompts:
  - 请创建文件 README.md，内容只有一行：你好，世界
check: grep -qE '你好(，|, ?)世界' README.md
solution: echo 你好，世界 > README.md
tools: { expected: [write] }
