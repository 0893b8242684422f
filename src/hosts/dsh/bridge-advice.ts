export { isBridgeWired } from "./inspect.ts";
