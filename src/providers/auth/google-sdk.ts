// Gives Google's library, which is CommonJS, a named export that survives bundling.
export { GoogleAuth } from "google-auth-library";
