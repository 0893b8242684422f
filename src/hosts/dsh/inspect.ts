export { isBridgeWired } from "./install.ts";
