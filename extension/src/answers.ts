/** What the user answered about each model, and the questions that ask for it. */

import { type Memento, type TextDocument, window } from "vscode";
import { asPlainText } from "./failures";

export interface Answer {
  inputs?: string;
  /** Set when the user changed the inputs unasked: then they count even if the file has some. */
  overridesFile?: boolean;
  arguments?: string;
  mayRunScript?: boolean;
}

/** Users keep this across releases: change its form only with a new version and a migration. */
interface Stored {
  version: 1;
  /** By the file's URI, then by the model's name; "" is the one model that a file gives by itself. */
  files: Record<string, Record<string, Answer | undefined> | undefined>;
}

const KEY = "answers";

export class Answers {
  constructor(private readonly memory: Memento) {}

  get(document: TextDocument, name: string | undefined): Answer {
    return this.stored().files[document.uri.toString()]?.[name ?? ""] ?? {};
  }

  /** For a dump, each graph's key stands where a model's name would. */
  inputsOf(document: TextDocument): [key: string, answer: string][] {
    const all = Object.entries(this.stored().files[document.uri.toString()] ?? {});
    return all.flatMap(([key, answer]) => (answer?.inputs ? [[key, answer.inputs]] : []));
  }

  async update(document: TextDocument, name: string | undefined, change: Answer): Promise<void> {
    const stored = this.stored();
    const uri = document.uri.toString();
    const models = {
      ...stored.files[uri],
      [name ?? ""]: { ...this.get(document, name), ...change },
    };
    await this.memory.update(KEY, { ...stored, files: { ...stored.files, [uri]: models } });
  }

  private stored(): Stored {
    return this.memory.get<Stored>(KEY, { version: 1, files: {} });
  }
}

export function askInputs(
  model: string,
  reason: string,
  value?: string,
): Thenable<string | undefined> {
  return window.showInputBox({
    title: `Inputs for ${model}`,
    prompt: asPlainText(reason),
    placeHolder: "f32[8,3,224,224]   or   input_ids=i64[2,128], mask=bool[2,128]",
    value,
    ignoreFocusOut: true,
  });
}

export function askArguments(
  model: string,
  reason: string,
  value?: string,
): Thenable<string | undefined> {
  return window.showInputBox({
    title: `Constructor arguments for ${model}`,
    prompt: asPlainText(reason),
    placeHolder: "hidden=64, layers=2",
    value,
    ignoreFocusOut: true,
  });
}

export async function askToRunScript(file: string): Promise<"run" | "type" | undefined> {
  const [run, type] = ["Run the main block", "Type the inputs instead"];
  const detail =
    "It stops at its first call of the model. The code before that really runs, at each render, " +
    "so files that it writes or deletes are written or deleted.";
  const question = `Run the main block of ${file} to get the model and its inputs?`;
  const chosen = await window.showWarningMessage(question, { modal: true, detail }, run, type);
  return chosen === undefined ? undefined : chosen === run ? "run" : "type";
}
