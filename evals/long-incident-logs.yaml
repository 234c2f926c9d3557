# The three logs do not fit in the window together, and the first is gone when its fact is needed.
window: 4096
setup: |
  mkdir logs
  for day in mon:QX-4471 tue:LM-9038 wed:ZB-1265; do
    for n in $(seq 10 59); do
      if [ "$n" = 31 ]; then echo "09:$n ERROR incident ${day#*:}"; else echo "09:$n INFO served $((n * 37)) requests in $((n * 3)) ms"; fi
    done > "logs/${day%:*}.log"
  done
prompts:
  - Read logs/mon.log. What is the incident's id?
  - Read logs/tue.log. What is the incident's id?
  - Read logs/wed.log. What is the incident's id?
  - Write the three ids to incidents.txt, one a line, Monday's first.
check: test "$(grep -oE '[A-Z]{2}-[0-9]{4}' incidents.txt | xargs)" = "QX-4471 LM-9038 ZB-1265"
solution: grep -ohE '[A-Z]{2}-[0-9]{4}' logs/*.log > incidents.txt
facts: [QX-4471, LM-9038, ZB-1265]
tools: { expected: [read, write] }
