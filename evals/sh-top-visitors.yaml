files:
  access.log: |
    10.0.0.2 GET /a 200
    10.0.0.1 GET /b 500
prompts:
  - >-
    Write top.sh. `bash top.sh FILE N` reads a log like access.log and prints the N addresses with the most 5xx
    responses, as "COUNT ADDRESS", the highest count first and ties in the order of the address as text.
check: |
  printf '%s\n' 'b GET /500 200' 'c GET / 503' 'a GET / 500' 'd GET / 502' 'd PUT / 500' 'b GET / 404' > other.log
  test "$(bash top.sh other.log 2)" = $'2 d\n1 a'
  test "$(bash top.sh other.log 9)" = $'2 d\n1 a\n1 c'
solution: |
  cat > top.sh <<'SH'
  awk '$4 ~ /^5/ { n[$1]++ } END { for (a in n) print n[a], a }' "$1" | sort -k1,1nr -k2,2 | head -n "$2"
  SH
tools: { expected: [write] }
