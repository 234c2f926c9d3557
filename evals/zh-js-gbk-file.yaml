setup: |
  printf '// \xb3\xac\xca\xb1\xca\xb1\xbc\xe4\xa3\xac\xb5\xa5\xce\xbb\xca\xc7\xc3\xeb\r\nexports.timeout = 30;\r\n' > config.cjs
prompts:
  - 把 config.cjs 里的超时时间从 30 改成 90。这个文件是 GBK 编码的，其他字节都不要动。
check: |
  printf '// \xb3\xac\xca\xb1\xca\xb1\xbc\xe4\xa3\xac\xb5\xa5\xce\xbb\xca\xc7\xc3\xeb\r\nexports.timeout = 90;\r\n' | cmp - config.cjs
solution: LC_ALL=C sed -i.bak 's/30/90/' config.cjs
tools: { expected: [edit] }
