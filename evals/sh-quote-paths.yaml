files:
  backup.sh: |
    #!/usr/bin/env bash
    mkdir -p $2
    for file in $(ls $1); do
      cp $1/$file $2/$file.bak
    done
prompts:
  - backup.sh breaks on names with spaces, and must succeed on an empty folder. Fix it.
check: |
  mkdir "in dir" "empty dir"
  echo one > "in dir/my notes.txt"
  bash backup.sh "in dir" "out dir"
  test "$(cat "out dir/my notes.txt.bak")" = one
  bash backup.sh "empty dir" "out dir"
solution: |
  cat > backup.sh <<'SH'
  shopt -s nullglob
  mkdir -p "$2"
  for file in "$1"/*; do cp "$file" "$2/${file##*/}.bak"; done
  SH
tools: { expected: [read, edit|write] }
