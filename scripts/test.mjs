// Builds everything, then runs the grammar tests and pytest. Arguments go to pytest.
import { python, run, runNodeTool } from "./environment.mjs";

await import("./build.mjs");
runNodeTool("vscode-tmgrammar-test", ["tests/syntaxes/*.test"]);
run(python, ["-m", "pytest", ...process.argv.slice(2)]);
