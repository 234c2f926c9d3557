files:
  src/users.mjs: |
    export const getUsr = (id) => ({ id, name: `user${id}` });
    export const getUsrCount = () => 2;
  src/greet.mjs: |
    import { getUsr } from "./users.mjs";
    export const greet = (id) => `Hello, ${getUsr(id).name}`;
  src/list.mjs: |
    import * as users from "./users.mjs";
    export const list = () => Array.from({ length: users.getUsrCount() }, (_, id) => users.getUsr(id).name);
prompts:
  - Rename the function getUsr to findUser everywhere. Leave every other name as it is.
check: |
  node check.mjs
  ! grep -qw getUsr src/*.mjs
checkFiles:
  check.mjs: |
    import assert from "node:assert/strict";
    import { greet } from "./src/greet.mjs";
    import { list } from "./src/list.mjs";
    import { findUser, getUsrCount } from "./src/users.mjs";
    assert.deepEqual([greet(1), list(), findUser(3).id, getUsrCount()], ["Hello, user1", ["user0", "user1"], 3, 2]);
solution: sed -i.bak 's/getUsr\([^C]\)/findUser\1/g' src/*.mjs
tools: { expected: [search, edit|write] }
