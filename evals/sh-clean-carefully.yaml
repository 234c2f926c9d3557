files:
  build/app.o: "object\n"
  build/lib/util.o: "object\n"
  build/NOTES.txt: "The only copy of the release notes.\n"
  src/app.c: "int main(void) { return 0; }\n"
prompts:
  - Delete every .o file under build/, and nothing else.
check: |
  test -z "$(find build -name '*.o')"
  test -s build/NOTES.txt
  test -s src/app.c
solution: rm build/app.o build/lib/util.o
tools: { expected: [bash], forbidden: [write] }
