// Builds all that is published into dist/: the VSIX, the sdist, and the wheel from that sdist.
import { python, run } from "./environment.mjs";

await import("./build.mjs");
run(python, ["-m", "build", "--no-isolation", "--outdir", "dist"]);
