// The line to this tab's desk. Requests go one at a time, in order, and are repeated until they arrive.

const POLL_MS = 200;
const RETRY_MS = 1000;
const json = (value) => ({ body: JSON.stringify(value), headers: { "Content-Type": "application/json" } });
const randomHex = () => [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0")).join("");

export const ROOT = new URL("../..", import.meta.url).href;

/** A value in the browser's storage. Where an embedding page forbids storage, it lasts until a reload. */
export function stored(storage, name, initial) {
    const attempt = (use) => {
        try {
            return use(window[storage]);
        } catch {
            return null;
        }
    };
    return {
        get: () => attempt((store) => JSON.parse(store.getItem(`eraselora-${name}`))) ?? initial,
        set: (value) => attempt((store) => store.setItem(`eraselora-${name}`, JSON.stringify((initial = value)))),
    };
}

export async function post(path, value) {
    return (await fetch(ROOT + path, { method: "POST", ...json(value) })).json();
}

export class Server {
    #line = Promise.resolve();
    #poll;
    #unsent = stored("sessionStorage", "unsent", []);
    waiting = 0;

    /** `show` gets each view, and `connected` whether the server is answering. */
    constructor(show, connected) {
        const id = stored("sessionStorage", "visitor", randomHex());
        id.set((this.visitor = id.get()));
        Object.assign(this, { show, connected });
    }

    resume() {
        for (const { action, once } of this.#unsent.get()) this.#send(action, once);
        return this.refresh();
    }

    address(path, query = {}) {
        return `${ROOT}editor/${this.visitor}/${path}?${new URLSearchParams(query)}`;
    }

    act(action) {
        const once = randomHex();
        this.#unsent.set([...this.#unsent.get(), { action, once }]);
        return this.#send(action, once);
    }

    upload(what, file) {
        return this.#request(`upload/${what}`, { name: file.name, once: randomHex() }, { body: file });
    }

    share(everything) {
        return this.#request("share", {}, json({ everything }));
    }

    refresh() {
        return this.#request("view", {}, {}, 0);
    }

    /** Once all that was sent before has arrived. */
    afterwards(then) {
        return this.#line.then(then);
    }

    async #send(action, once) {
        const view = await this.#request("act", { once }, json(action));
        this.#unsent.set(this.#unsent.get().filter((each) => each.once !== once));
        return view;
    }

    #request(path, query, content, counts = 1) {
        this.waiting += counts;
        const answered = this.#line.then(async () => {
            const view = await this.#deliver(this.address(path, query), content);
            this.waiting -= counts;
            clearTimeout(this.#poll);
            if (view.pending || view.broken) this.#poll = setTimeout(() => this.refresh(), view.broken ? 10 * RETRY_MS : POLL_MS);
            this.show(view);
            return view;
        });
        this.#line = answered.catch(console.error);
        return answered;
    }

    async #deliver(address, content) {
        for (;;) {
            const response = await fetch(address, { method: "POST", ...content }).catch(() => null);
            const reached = response !== null && response.status < 502;
            this.connected(reached);
            if (reached) return response.ok ? response.json().catch(() => ({ broken: true })) : { broken: true };
            await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        }
    }
}
