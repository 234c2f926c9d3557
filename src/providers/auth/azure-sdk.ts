// Names the little that is used of Azure's library, so that the bundle can leave the rest out.
export { DefaultAzureCredential, getBearerTokenProvider } from "@azure/identity";
