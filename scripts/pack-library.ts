// Usage: npm run pack:library [-- FOLDER]
import { packLibrary } from "./release/npm.ts";

console.log(await packLibrary(process.argv[2] ?? "."));
