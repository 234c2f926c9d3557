# 第一轮定下的规则和读到的数字，压缩之后还要用到。
window: 4096
setup: |
  mkdir docs
  for part in 华东:east:17 华南:south:23 华北:north:31; do
    IFS=: read -r region name fee <<< "$part"
    for n in $(seq 1 40); do
      if [ "$n" = 22 ]; then echo "${region}地区运费为 $fee 元。"; else echo "第 $n 条：${region}仓库须在 $((n + 3)) 小时内完成盘点。"; fi
    done > "docs/$name.md"
  done
prompts:
  - 记住这条规则：订单满 268 元免运费。先完整阅读 docs/east.md，告诉我华东的运费。
  - 再完整阅读 docs/south.md 和 docs/north.md，告诉我这两个地区的运费。
  - 新建 shipping.py，实现 fee(region, amount)，返回运费。region 是 east、south 或 north。别忘了最开始的规则。
check: |
  python3 -c 'from shipping import fee; assert [fee("east", 267), fee("south", 1), fee("north", 1), fee("east", 268)] == [17, 23, 31, 0]'
solution: |
  echo 'fee = lambda region, amount: 0 if amount >= 268 else {"east": 17, "south": 23, "north": 31}[region]' > shipping.py
facts: [满 268 元, 17 元, 23 元, 31 元]
tools: { expected: [read, write] }
