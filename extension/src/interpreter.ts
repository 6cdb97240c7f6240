/** Finds the Python that runs the user's models, and one that can run the server. */

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { promisify } from "node:util";
import { extensions, type Uri, workspace } from "vscode";

/** The part of the Python extension's API that is used. */
interface PythonExtension {
  environments: {
    getActiveEnvironmentPath(resource?: Uri): { path: string };
    resolveEnvironment(path: { path: string }): Promise<{ executable: { uri?: Uri } } | undefined>;
  };
}

const isWindows = process.platform === "win32";
const VERSION_CHECK = ["-I", "-S", "-c", "import sys; sys.exit(sys.version_info < (3, 10))"];

export async function modelPython(resource: Uri | undefined): Promise<string> {
  return (
    configured(resource) ??
    (await fromPythonExtension(resource)) ??
    inWorkspace(resource) ??
    onPath()[0] ??
    "python3"
  );
}

/** Any recent Python will do, so merely opening a file need not start one from the workspace. */
export async function serverPython(): Promise<string | undefined> {
  for (const python of onPath()) {
    if (await isRecent(python)) return python;
  }
  const python = workspace.isTrusted ? await modelPython(undefined) : configured(undefined);
  return python && (await isRecent(python)) ? python : undefined;
}

async function isRecent(python: string): Promise<boolean> {
  try {
    await promisify(execFile)(python, VERSION_CHECK, { cwd: __dirname, timeout: 10_000 });
    return true;
  } catch {
    return false;
  }
}

function folderOf(resource: Uri | undefined): string | undefined {
  const folder = resource && workspace.getWorkspaceFolder(resource);
  return (folder ?? workspace.workspaceFolders?.[0])?.uri.fsPath;
}

function configured(resource: Uri | undefined): string | undefined {
  const setting = workspace.getConfiguration("torchloupe", resource).get("python", "").trim();
  const folder = folderOf(resource) ?? homedir();
  const path = setting.replace("${workspaceFolder}", folder).replace(/^~(?=[\\/])/, homedir());
  // A bare name is a command, which the system looks up on the PATH.
  return /[\\/]/.test(path) ? resolve(folder, path) : path || undefined;
}

async function fromPythonExtension(resource: Uri | undefined): Promise<string | undefined> {
  try {
    const api = await extensions.getExtension<PythonExtension>("ms-python.python")?.activate();
    const active = api?.environments.getActiveEnvironmentPath(resource);
    return active && (await api?.environments.resolveEnvironment(active))?.executable.uri?.fsPath;
  } catch {
    return undefined;
  }
}

function inWorkspace(resource: Uri | undefined): string | undefined {
  const folder = folderOf(resource);
  const executable = isWindows ? "Scripts/python.exe" : "bin/python";
  return [".venv", "venv"]
    .flatMap((name) => (folder ? [join(folder, name, executable)] : []))
    .find((path) => existsSync(path));
}

/** Full paths: Windows would look for a bare name in the working folder first. */
function onPath(): string[] {
  const names = isWindows ? ["python.exe", "python3.exe", "py.exe"] : ["python3", "python"];
  return (process.env.PATH ?? "")
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .flatMap((folder) => names.map((name) => join(folder, name)))
    .filter((path) => existsSync(path));
}
