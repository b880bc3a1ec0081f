// Taking a file away: as a download, or through the device's own share sheet.

import { make } from "./elements.js";
import { request } from "./server.js";

const KEPT_MS = 60_000;

export const hasShareSheet = Boolean(navigator.canShare?.({ files: [new File([], "photo.jpg", { type: "image/jpeg" })] }));

/** The file, or a sentence on why there is none. */
export async function fetchFile(address, progress) {
    const answer = await request("GET", address, { type: "blob", progress });
    if (answer.status !== 200) return answer.status === 409 ? answer.response.text() : "The file could not be fetched; try again.";
    const name = decodeURIComponent(answer.getResponseHeader("Content-Disposition").split("''")[1]);
    return new File([answer.response], name, { type: answer.response.type });
}

export function save(file) {
    const href = URL.createObjectURL(file);
    make("a", { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

/** A browser refuses the sheet in some frames, and when the press was too long ago. Then the file is saved. */
export async function send(file) {
    if (!navigator.canShare?.({ files: [file] })) return save(file);
    await navigator.share({ files: [file] }).catch((error) => error.name === "AbortError" || save(file));
}
