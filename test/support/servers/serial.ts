/** Numbers the servers' replies and calls. It starts again for each test file, so ids do not depend on what ran before. */
export const serial = { last: 0 };
