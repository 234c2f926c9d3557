// Once a file has been changed, the model may not stop until `npm test` passes, or it has had three more tries.
import { exec } from "node:child_process";
import type { ExtensionFactory } from "weft-agent";

const extension: ExtensionFactory = ({ workspace }) => {
  let untested = false;
  return {
    apiVersion: 1,
    afterCall({ name, isError }) {
      if (untested || isError || !["edit", "write", "apply_patch"].includes(name)) return undefined;
      untested = true;
      return { append: "npm test will run when you finish." };
    },
    async beforeStop({ sentBack }, { signal }) {
      if (!untested || sentBack >= 3) return undefined;
      const failure = await new Promise<string | undefined>((resolve) => {
        exec("npm test", { cwd: workspace, signal }, (error, stdout, stderr) =>
          resolve(error ? stdout + stderr : undefined),
        );
      });
      untested = failure !== undefined;
      return failure === undefined ? undefined : { reason: `npm test fails. Mend it.\n${failure.slice(-4000)}` };
    },
  };
};

export default extension;
