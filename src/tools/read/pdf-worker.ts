import { parentPort, workerData } from "node:worker_threads";
import { extractText } from "unpdf";

// package.json pins unpdf, since its later versions need Node 22.
extractText(workerData).then(
  ({ text }) => parentPort?.postMessage(text),
  // Node would wrap what pdf.js throws, which is not a true Error, in a lecture on promises.
  (error: { message?: string }) => Promise.reject(new Error(error.message)),
);
