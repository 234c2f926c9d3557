import { parentPort, workerData } from "node:worker_threads";
import { extractText } from "unpdf";

// package.json pins unpdf, since its later versions need Node 22.
extractText(workerData).then(({ text }) => parentPort?.postMessage(text));
