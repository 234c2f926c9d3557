files:
  dates.py: |
    def is_leap(year):
        """判断是否为闰年。"""
        return year % 4 == 0
prompts:
  - dates.py 里的 is_leap 把 1900 年算成了闰年。请修复，并保留原来的中文注释。
check: |
  python3 -c 'from dates import is_leap; assert [y for y in (1900, 2000, 2023, 2024, 2100) if is_leap(y)] == [2000, 2024]'
  grep -q 判断是否为闰年 dates.py
solution: sed -i.bak 's/== 0/== 0 and (year % 100 != 0 or year % 400 == 0)/' dates.py
tools: { expected: [read, edit|write] }
