import { parentPort, workerData } from "node:worker_threads";
import { fileSurveyor } from "./survey-file.ts";

// scripts/build.mjs builds this file as dist/survey-worker.js. It surveys each file as if no other came before it.

const surveyFile = fileSurveyor(workerData.job);
for (const file of workerData.files) parentPort?.postMessage(await surveyFile(file, new Set()));
