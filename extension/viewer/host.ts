/** What the viewer asks of the editor or the browser around it. */

import type { ExportFormat } from "./messages";
import type { Place } from "./model/place";

export interface Host {
  save: (format: ExportFormat, content: Blob) => void;
  keepPlace?: (place: Place) => void;
  goTo?: (item: number, to: "statement" | "source") => void;
  changeInputs?: () => void;
}
