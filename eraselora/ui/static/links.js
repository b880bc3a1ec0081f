// The links that this browser has made, with the keys that delete them.
// A key is saved before its link is asked for, so no reload or lost answer can leave a link without one.

import { post, postOnce, randomHex, stored } from "./server.js";

const DAY_MS = 86_400_000;

export class Links {
    #saved = stored("localStorage", "links", []);

    constructor(days) {
        /** False where the browser blocks site data. The list then ends with the page. */
        this.lasting = this.#saved.set(this.#saved.get().filter(({ made }) => Date.now() - made < days * DAY_MS));
    }

    /** Those that the server is known to have. */
    get listed() {
        return this.#saved.get().filter(({ id }) => id);
    }

    /** The key for a link to that picture: a new one, unless there is such a link already. */
    async keyFor({ key: picture, name }, everything) {
        const same = this.#saved.get().find((link) => link.picture === picture && link.everything === everything);
        // A link that was deleted must not come back to life.
        if (same && (!same.address || (await post("shared/find", { key: same.key })).id)) return same.key;
        const key = randomHex();
        this.lasting = this.#saved.set([{ key, picture, everything, name, made: Date.now() }, ...this.#saved.get()]);
        return key;
    }

    /** Ask the server about one key, or all. A link that is gone leaves the list, but its key is kept in case it is back. */
    async check(only) {
        for (const { key } of this.#saved.get().filter(({ key }) => key === (only ?? key))) {
            const { broken, ...found } = await post("shared/find", { key });
            if (!broken) this.#saved.set(this.#saved.get().map((link) => (link.key === key ? { ...link, id: null, ...found } : link)));
        }
    }

    /** Returns what to tell the visitor. */
    async delete(id) {
        const { key } = this.listed.find((link) => link.id === id);
        const { deleted, said } = (await postOnce(`shared/${id}/delete`, { key })) ?? {};
        if (deleted) this.#saved.set(this.#saved.get().filter((link) => link.id !== id));
        return said ?? "The server did not answer, so the link is still there.";
    }
}
