// Opens examples/ with a fresh build, in a profile that leaves the user's own editor as it is.
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, delimiter, dirname, join } from "node:path";
import { findOnPath, python, root, run } from "./environment.mjs";

const examples = join(root, "examples");

function openIn(editor) {
  // Not in the checkout: the editor puts a socket there, and a socket's path must be short.
  const profile = mkdtempSync(join(tmpdir(), "torchloupe-"));
  mkdirSync(join(profile, "User"));
  const settings = { "torchloupe.python": python, "workbench.startupEditor": "none" };
  writeFileSync(join(profile, "User", "settings.json"), JSON.stringify(settings));

  // conda-forge's code-server runs the first `node` on the PATH, and needs the one beside it.
  process.env.PATH = dirname(realpathSync(editor)) + delimiter + process.env.PATH;
  const flags = ["--user-data-dir", profile, "--extensions-dir", join(profile, "extensions")];
  run(editor, [...flags, "--install-extension", join(root, "dist", "torchloupe.vsix")]);
  const isServer = basename(editor).startsWith("code-server");
  const open = isServer ? [examples] : ["--new-window", examples, join(examples, "cnn.py")];
  run(editor, [...flags, "--disable-workspace-trust", ...open]);
}

function renderToPages() {
  const pages = join(root, "build", "examples");
  mkdirSync(pages, { recursive: true });
  const models = readdirSync(examples).filter((name) => name.endsWith(".py"));
  const dumps = readdirSync(join(examples, "dumps")).map((name) => join("dumps", name));
  for (const name of [...models, ...dumps]) {
    const page = join(pages, `${basename(name)}.html`);
    run(python, ["-m", "torchloupe", "render", join(examples, name), "-o", page]);
  }
  console.log(`No VS Code is on the PATH. Open the pages in ${pages} in a browser.`);
}

await import("./build.mjs");
const [editor] = findOnPath(["code", "codium", "cursor", "code-server"]);
if (editor) openIn(editor);
else renderToPages();
