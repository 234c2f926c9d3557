import { parentPort, workerData } from "node:worker_threads";
import { pageText } from "./markdown.ts";

// scripts/build.mjs bundles this file alone, as dist/workers/page.cjs.

parentPort?.postMessage(pageText(workerData.html, workerData.url));
