// The requests to this tab's session. They go one at a time, in order, and are repeated until they arrive.

const POLL_MS = 200;
const RETRY_MS = 1000;
const json = (value) => ({ body: JSON.stringify(value), headers: { "Content-Type": "application/json" } });
export const randomHex = () => [...crypto.getRandomValues(new Uint8Array(16))].map((n) => n.toString(16).padStart(2, "0")).join("");

export const ROOT = new URL("../..", import.meta.url).href;

/** A value in the browser's storage. Where that is blocked, `set` returns false, and the value lasts until a reload. */
export function stored(storage, name, value) {
    let works = true;
    const guarded = (use) => {
        try {
            if (works) use(window[storage], `eraselora-${name}`);
        } catch {
            works = false;
        }
        return works;
    };
    return {
        get() {
            guarded((store, key) => (value = JSON.parse(store.getItem(key)) ?? value));
            return value;
        },
        set(next) {
            value = next;
            return guarded((store, key) => store.setItem(key, JSON.stringify(next)));
        },
    };
}

/** Resolves when it has ended, well or not. `progress` is told what share of a file has travelled. */
export function request(method, address, { body, headers = {}, type = "json", progress } = {}) {
    return new Promise((resolve) => {
        const exchange = new XMLHttpRequest(); // fetch cannot tell how an upload is going
        exchange.open(method, address);
        for (const [name, value] of Object.entries(headers)) exchange.setRequestHeader(name, value);
        if (progress) (body ? exchange.upload : exchange).onprogress = ({ loaded, total }) => progress(total && loaded / total);
        Object.assign(exchange, { responseType: type, onloadend: () => resolve(exchange) }).send(body);
    });
}

/** One try. The answer is null if none came, and {broken: true} if the server failed. */
async function attempt(address, content) {
    const { status, response } = await request("POST", address, content);
    if (!status || status >= 502) return null;
    return status === 200 ? response : { broken: true };
}

/** Tries until there is an answer. `connected` is told how each try went. */
async function deliver(address, content, connected = () => {}) {
    for (;;) {
        const answer = await attempt(address, content);
        connected(answer !== null);
        if (answer) return answer;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
}

export const postOnce = (path, value) => attempt(ROOT + path, json(value));
export const post = (path, value) => deliver(ROOT + path, json(value));

export class Server {
    #line = Promise.resolve();
    #poll;
    #unsent = stored("sessionStorage", "unsent", []);
    #last = stored("sessionStorage", "visitor", null);
    visitor = randomHex(); // new for each load of the page, since a duplicated tab gets a copy of sessionStorage
    waiting = 0;

    /** `show` gets each view, and `connected` whether the server is answering. */
    constructor(show, connected) {
        Object.assign(this, { show, connected });
    }

    /** Take over the work of the page that this one was reloaded or duplicated from. */
    resume() {
        if (this.#last.get()) this.#request(`resume/${this.#last.get()}`, {}, {});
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

    upload(what, file, progress) {
        return this.#request(`upload/${what}`, { name: file.name, once: randomHex() }, { body: file, progress });
    }

    refresh() {
        return this.#request("view", {}, {}, 0);
    }

    /** Resolves once all that was sent has been answered. */
    settled() {
        return this.#line;
    }

    async #send(action, once) {
        const view = await this.#request("act", { once }, json(action));
        this.#unsent.set(this.#unsent.get().filter((each) => each.once !== once));
        return view;
    }

    #request(path, query, content, counts = 1) {
        this.waiting += counts;
        const answered = this.#line.then(async () => {
            const view = await deliver(this.address(path, query), content, this.connected);
            this.waiting -= counts;
            if (!view.broken) this.#last.set(this.visitor);
            clearTimeout(this.#poll);
            if (view.pending || view.broken) this.#poll = setTimeout(() => this.refresh(), view.broken ? 10 * RETRY_MS : POLL_MS);
            this.show(view);
            return view;
        });
        this.#line = answered.catch(console.error);
        return answered;
    }
}
