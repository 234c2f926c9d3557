// Names the little that is used of AWS's libraries, so that the bundle can leave the rest out.
export { defaultProvider } from "@aws-sdk/credential-provider-node";
export { Sha256 } from "@smithy/core/checksum";
export { loadSharedConfigFiles } from "@smithy/core/config";
export { SignatureV4 } from "@smithy/signature-v4";
