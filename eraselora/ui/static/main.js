// The editor: each control sends an action, and each answer is a view that the whole page is drawn from.

import { Bubble } from "./bubble.js";
import { isShown, make } from "./elements.js";
import { fetchFile, save, send } from "./files.js";
import { Links } from "./links.js";
import { Panels } from "./panels.js";
import { ROOT, Server, stored } from "./server.js";
import { Showing } from "./showing.js";
import { Stage } from "./stage.js";

const OFFLINE = "The connection is lost. Your work is safe, and the page keeps trying.";
const DROPPED = "Your earlier work is no longer on the server, which keeps it for an hour, and less when it is full, emptied or restarted.";
const NOT_REMEMBERED = "This browser blocks site data, so the page will forget this link. Copy the link that deletes it now.";
const BROKEN = "Something went wrong on the server; your work is as it was.";
const MESSAGE_MS = 12_000;
const RETRY_MS = 1000;
const FRAME_MARGIN = 160; // pixels of a window that the browser and the Hub's own header take, about

/** `claim` sends a Gradio event, which is how ZeroGPU learns whose quota an erase spends. */
export async function start(element, facts, claim) {
    const styles = make("link", { rel: "stylesheet", href: `${ROOT}editor/static/editor.css` });
    await new Promise((done) => document.head.append(Object.assign(styles, { onload: done, onerror: done })));
    const root = make("div", { id: "editor", innerHTML: facts.html });
    // On the Hub, the viewport is a frame as tall as its content, so it says nothing of the screen.
    if (window !== top) root.style.setProperty("--room", `${Math.min(outerHeight || Infinity, screen.availHeight) - FRAME_MARGIN}px`);
    new Editor(root, facts, claim);
    element.after(root); // not inside: Gradio redraws its own element
}

class Editor {
    view = {};
    showing = new Showing();
    tasks = new Set(); // that the visitor waits for
    anchor = null; // the control that was used last
    claimed = 0;
    hadPhoto = stored("sessionStorage", "had-photo", false);

    constructor(root, facts, claim) {
        Object.assign(this, { root, facts, claim, find: (selector) => root.querySelector(selector) });
        this.server = new Server((view) => this.receive(view), (is) => this.connected(is));
        this.panels = new Panels(root, facts, (path) => this.server.address(path));
        this.stage = new Stage(this.find("canvas"), (stroke) => this.stroke(stroke), (frame, isZoomed) => this.moved(frame, isZoomed));
        [this.message, this.busy] = ["#message", "#busy"].map((id) => new Bubble(this.find(id)));
        this.links = new Links(facts.link_days);
        root.dataset.visitor = this.server.visitor;
        this.listen();
        this.draw();
        this.server.resume().then(() => this.checkLinks());
        this.openShared();
    }

    listen() {
        const { root, find } = this;
        root.onclick = ({ target }) => target.closest("button[type=button]:not(.fit)") && this.press(target.closest("button"));
        root.onchange = ({ target }) => this.change(target);
        root.onsubmit = (event) => {
            event.preventDefault();
            if (!event.target.dataset.do) return;
            this.anchor = event.target;
            this.act({ do: event.target.dataset.do, ...Object.fromEntries(new FormData(event.target)) });
            event.target.reset();
        };
        find(".fit").onclick = () => this.stage.fit();
        find("#split").oninput = ({ target }) => this.slide(target.value / 100);
        find(".divider").onpointerdown = ({ target, pointerId }) => target.setPointerCapture(pointerId);
        find(".divider").onpointermove = ({ target, pointerId, clientX }) => {
            const { left, width } = find(".stage").getBoundingClientRect();
            if (target.hasPointerCapture(pointerId)) this.slide((clientX - left) / width);
        };
        root.addEventListener("error", ({ target }) => this.fetchAgain(target), true);

        const whenShown = (name, handle) => document.addEventListener(name, (event) => isShown(root) && handle(event));
        whenShown("dragover", (event) => event.preventDefault());
        whenShown("drop", (event) => this.take(event, event.dataTransfer));
        whenShown("paste", (event) => this.take(event, event.clipboardData));
        whenShown("keydown", (event) => this.shortcut(event));
        // Another tab of the page may have changed the session, and so may time.
        new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && this.server.refresh()).observe(root);
        document.addEventListener("visibilitychange", () => document.hidden || this.server.refresh().then(() => this.checkLinks()));
        window.addEventListener("storage", () => this.draw());
    }

    press(control) {
        const { show, tool, toggle, download, send: sent, share, unshare, copy, first, ...action } = control.dataset;
        this.anchor = control;
        if (show) this.show(show);
        else if (tool) this.choose(tool);
        else if (toggle) this.toggle(toggle);
        else if (download) this.takeAway(download, save);
        else if (sent) this.takeAway(sent === "pair" ? sent : this.view.result.offers_jpeg ? "jpeg" : "result", send);
        else if (share) this.share(share === "everything");
        else if (unshare) this.links.delete(unshare).then((said) => this.say(said));
        else if (copy) Promise.resolve().then(() => navigator.clipboard.writeText(copy)).then(() => this.say("Copied."), () => prompt("Copy this link:", copy));
        else if (first && !this.view.photo) this.open("Opening the example", () => this.server.act({ do: "example", name: first }));
        else if (action.do === "example") this.open("Opening the example", () => this.server.act(action));
        else if (["erase", "again", "redo part"].includes(action.do)) this.erase(action.do);
        else this.act(action, ["name", "variant", "train", "accept shadow", "erase held"].includes(action.do));
    }

    change(field) {
        if (field.dataset.upload) {
            this.anchor = field.parentElement;
            this.upload(field.dataset.upload, field.files[0]);
            field.value = "";
        } else if (field.closest("#settings")) {
            this.anchor = field;
            this.act({ do: "settings", settings: this.settings() });
        } else this.draw();
    }

    settings() {
        const value = (field) => (field.type === "checkbox" ? field.checked : field.type !== "number" ? field.value : field.value ? +field.value : null);
        return Object.fromEntries([...this.find("#settings").elements].map((field) => [field.name, value(field)]));
    }

    shortcut(event) {
        const action = { z: event.shiftKey ? "redo" : "undo", y: "redo" }[event.key?.toLowerCase()];
        if (!action || !(event.ctrlKey || event.metaKey) || event.target.matches("input:not([type=range], [type=file], [type=checkbox])")) return;
        event.preventDefault();
        this.act({ do: action });
    }

    take(event, { files: [file] }) {
        if (!file) return;
        event.preventDefault();
        this.anchor = null;
        this.upload(/\.json$/i.test(file.name) ? "scene" : "photo", file);
    }

    fetchAgain(image) {
        if (!image.src || image.dataset.retried) return;
        image.dataset.retried = true;
        setTimeout(() => image.setAttribute("src", image.src), RETRY_MS);
    }

    // What the stage shows

    async show(what) {
        if (what === "breakdown" && !this.view.breakdown) await this.act({ do: "look" });
        this.showing.choose(what, this.view);
        this.draw();
    }

    choose(tool) {
        this.showing.switchTool(tool);
        this.draw();
        this.reveal();
    }

    toggle(name) {
        this.showing.toggle(name, this.view);
        if (name === "comparing") this.view.result.unexcluded ? this.reveal() : this.act({ do: "without exclusion" }, true);
        this.draw();
    }

    slide(split) {
        this.showing.split = Math.min(1, Math.max(0, split));
        this.draw();
    }

    moved(frame, isZoomed) {
        for (const [side, pixels] of Object.entries(frame)) this.find("#labels").style[side] = `${pixels}px`;
        this.find(".fit").hidden = !isZoomed;
    }

    reveal() {
        this.find(".bench").scrollIntoView({ block: "nearest" });
    }

    // Actions

    async act(action, reveals = false) {
        const view = await this.during(action.do === "look" ? "Finding the objects" : "One moment", () => this.server.act(action));
        if (reveals && !view.said) this.reveal();
        return view;
    }

    stroke({ tool, ...stroke }) {
        this.anchor = null;
        return this.act({ ...stroke, do: (stroke.points.length === 1 && tool.tap) || tool.drag, amends: tool.amends });
    }

    erase(what) {
        const isErased = this.view.result && !this.view.marks && !this.server.waiting;
        return this.act({ do: what === "erase" && isErased ? "again" : what, settings: this.settings() }, true);
    }

    upload(what, file) {
        if (!file) return;
        if (file.size > this.facts.most_bytes * (what === "scene" ? 2 : 1)) return this.say(`${file.name} is over the limit of ${this.facts.most_bytes / 1e6} MB; use a smaller copy.`);
        this.open(`Opening ${file.name}`, (progress) => this.server.upload(what, file, progress));
    }

    openShared() {
        const address = new URL(location);
        if (!address.searchParams.has("open")) return;
        const share = address.searchParams.get("open");
        this.open("Opening the link", () => this.server.act({ do: "open", share }));
        address.searchParams.delete("open"); // or a reload would open it over the work since
        history.replaceState(null, "", address);
    }

    /** The stage takes no stroke meanwhile: it would land on the next photo. */
    open(title, request) {
        return this.during(title, async (progress) => {
            if (!(await request(progress)).said) this.reveal();
            await this.stage.loaded;
        }, true);
    }

    /** `work` gets a function to tell how much is done, from 0 to 1. */
    async during(title, work, locks = false) {
        const task = { title, locks, done: 0 };
        this.tasks.add(task);
        this.say("");
        try {
            return await work((done) => ((task.done = done), this.draw()));
        } finally {
            this.tasks.delete(task);
            this.draw();
        }
    }

    async takeAway(what, hand) {
        this.showing.split = 0; // so that the file is what is shown
        const file = await this.during("Preparing the file", async (progress) => {
            if (this.server.waiting) await this.server.settled(); // the visitor's own last actions count
            return fetchFile(this.server.address(`download/${what}`, { picture: this.view.photo?.key }), progress);
        });
        if (file instanceof File) return hand(file);
        this.say(file);
        this.server.refresh();
    }

    async share(everything) {
        const { photo } = this.view;
        const [key, said] = await this.during("Making the link", async () => {
            const key = await this.links.keyFor(photo, everything);
            const { said } = await this.server.act({ do: "share", key, picture: photo.key, everything });
            await this.links.check(key);
            return [key, said];
        });
        if (said) return;
        const copier = this.find(`.links [data-copy$="${key}"]`);
        if (!copier) return this.say("The server did not say where the link is; press that again.");
        copier.scrollIntoView({ block: "nearest" });
        this.say(this.links.lasting ? "" : NOT_REMEMBERED);
    }

    async checkLinks() {
        await this.links.check();
        this.draw();
    }

    // Answers

    connected(is) {
        if (!is || this.message.text === OFFLINE) this.say(is ? "" : OFFLINE);
    }

    receive(view) {
        if (view.broken) return this.say(BROKEN);
        const failure = view.failure !== this.view.failure && view.failure;
        const dropped = this.hadPhoto.get() && !view.photo && DROPPED;
        this.showing.follow(this.view, view);
        this.view = view;
        this.hadPhoto.set(Boolean(view.photo));
        if (view.job?.wants_event && Date.now() - this.claimed > 2000) {
            this.claimed = Date.now();
            this.claim(this.server.visitor);
        }
        if (view.job?.wants_event === false) this.claimed = 0;
        const news = dropped || view.said || failure;
        if (news) this.say(news);
        else this.draw();
    }

    say(message) {
        clearTimeout(this.fading);
        if (message) this.fading = setTimeout(() => this.say(""), MESSAGE_MS);
        this.draw(message);
    }

    draw(message = this.message.text) {
        const { view, server, showing, find } = this;
        const tasks = [...this.tasks];
        this.panels.draw(view, { ...showing.state(view), links: this.links.listed, waiting: server.waiting + tasks.length });
        if (view.photo) this.drawStage(view.job || tasks.some(({ locks }) => locks));

        const anchor = isShown(this.anchor) ? this.anchor : find(view.photo ? ".stage" : ".proof");
        const { title, done } = (!message && tasks.at(-1)) || {};
        this.message.show(message, anchor);
        this.busy.show(title ? `${title}…${done && done < 1 ? ` ${Math.round(100 * done)}%` : ""}` : "", anchor);
        find("#busy").style.setProperty("--done", done ?? 0);
    }

    drawStage(isLocked) {
        const { view, showing, find, root } = this;
        const { size, original } = view.photo;
        const [tool, { layers, left }] = [!isLocked && showing.tool(view), showing.pictures(view)];
        const address = (path) => this.server.address(path);
        this.stage.tool = tool && { ...tool, radius: +find("#brush").value, colour: this.facts.colours[tool.colour] ?? "#ffffff" };
        this.stage.slide(showing.split);
        this.stage.show(original, size, layers.map(address), left && address(left));
        find("#split").value = 100 * showing.split;
        find(".stage").classList.toggle("at-an-end", showing.split % 1 === 0);
        root.style.setProperty("--split", showing.split);
        root.style.setProperty("--shape", size[0] / size[1]);
    }
}
