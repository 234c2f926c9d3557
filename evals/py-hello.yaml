prompts:
  - Create the file hello.py, a Python script that prints Hello, weft!
check: python3 hello.py | grep -qxE 'Hello, weft!?'
solution: echo 'print("Hello, weft!")' > hello.py
tools: { expected: [write] }
