// Drawing everything but the canvas from one view.

import * as breakdown from "./breakdown.js";
import { button, html, isShown, make } from "./elements.js";
import { hasShareSheet } from "./files.js";
import { ROOT } from "./server.js";

const note = (text) => make("p", { className: "note" }, text);
const isUsable = (element) => isShown(element) && !element.disabled;

export class Panels {
    #drawn = new Map();

    constructor(root, facts, address) {
        Object.assign(this, { root, facts, address });
    }

    /** `local` is what only the browser knows: what the stage shows, the tool, the open panels and the links. */
    draw(view, local) {
        const focused = this.root.contains(document.activeElement) && document.activeElement;
        // The Share panel lists only links to the picture on the stage, so that nobody sends an older one by mistake.
        const isNew = ({ picture }) => local.toggles.sharing && local.shows === "result" && picture === view.photo?.key;
        const links = { newLinks: local.links.filter(isNew), links: local.links.filter((each) => !isNew(each)) };
        this.#showAndHide(view, { ...local, ...links });
        this.#fillAll(view, { ...local, ...links });
        for (const field of view.photo ? this.#all("#settings [name]") : []) {
            // Only what the server changed is written, so that a field is not reset while someone types in it.
            const value = view.settings[field.name];
            if (this.#isNew(field, [value, view.photo.original])) field[field.type === "checkbox" ? "checked" : "value"] = value;
        }
        if (focused && !isUsable(focused)) this.#heirOf(focused).focus({ preventScroll: true });
    }

    #showAndHide(view, { shows, tool, hint, toggles, links, waiting }) {
        const { photo, job, result, marks } = view;
        const amending = shows === "photo" && result && !marks;
        const states = {
            ...{ photo, job, result, marks, amending, hint, breakdown: view.breakdown, [`on-${shows}`]: photo },
            ...{ finished: shows === "result", adapting: job?.adapting, excludes: result?.excludes, lora: result?.offers_lora },
            ...{ learnt: result?.charts.trim(), links: links.length, sharing: toggles.sharing, comparing: toggles.comparing && result?.unexcluded, "share-sheet": hasShareSheet },
        };
        const holds = (state) => (state.startsWith("!") ? !states[state.slice(1)] : states[state]);
        for (const each of this.#all("[data-when]")) each.hidden = !each.dataset.when.split(" ").every(holds);
        for (const each of this.#all("[data-tool], [data-show], [data-toggle]")) {
            const { dataset } = each;
            each.setAttribute("aria-pressed", dataset.tool === tool || dataset.show === shows || Boolean(toggles[dataset.toggle]));
        }
        const enabled = {
            ...{ "do=undo": view.undo, "do=redo": view.redo, "show=photo": !job },
            ...{ "show=breakdown": !job && view.subject?.marks, "show=result": !job && result },
        };
        for (const [selector, on] of Object.entries(enabled)) this.#all(`[data-${selector}]`)[0].disabled = !on;
        this.root.classList.toggle("empty", !photo);
        this.root.setAttribute("aria-busy", Boolean(job || waiting));
    }

    #fillAll(view, { shows, hint, sides, links, newLinks }) {
        const { photo, job, result, breakdown: card } = view;
        const isErased = result && !view.marks;
        this.#fill("#erase span", !photo ? "Try this one" : isErased ? "Erase again" : view.erase);
        this.#fill("#hint", hint);
        this.#fill("#left-side", sides[0]);
        this.#fill("#right-side", sides[1]);
        this.#fill("#status", job?.status, html);
        this.#fill("#charts", job?.charts, html);
        this.#fill("#learnt", result?.charts, html);
        this.#fill("#offers", [view.offers, view.named], () => offers(view));
        this.#fill("#verdict", result?.verdict, verdict);
        this.#fill("#variants", result?.variants, (variants) => this.#variants(variants));
        this.#fill("#notes", result && [result, isErased && card], () => result && notes(result, isErased ? card : null));
        this.#fill("#labels", card, breakdown.labels);
        this.#fill("#tags", [card, view.naming], () => card && [breakdown.tags(card, view.naming, this.facts), breakdown.leftovers(card, false), card.notes.map(note)]);
        this.#fill("#transcript", card, breakdown.transcript);
        this.#fill("#models", (shows === "result" ? result : card)?.models, models);
        this.#fill("#to-share", result && [photo.key, photo.original], (keys) => this.#toShare(keys));
        this.#fill("#links ul", links, () => links.map(link));
        this.#fill("#new-links", newLinks, () => newLinks.map(link));
    }

    #all(selector) {
        return this.root.querySelectorAll(selector);
    }

    #isNew(element, value) {
        const isNew = !this.#drawn.has(element) || this.#drawn.get(element) !== JSON.stringify(value);
        this.#drawn.set(element, JSON.stringify(value));
        return isNew;
    }

    #fill(selector, value, build = (text) => [text]) {
        const [element] = this.#all(selector);
        if (this.#isNew(element, value)) element.replaceChildren(...[build(value)].flat(2).filter(Boolean));
    }

    /** Where the focus goes when its control is gone: to one that was drawn in its place, or else to the dock. */
    #heirOf(lost) {
        const isSame = (each) => JSON.stringify(each.dataset) === JSON.stringify(lost.dataset) && each.textContent === lost.textContent;
        return [...this.#all("button, summary")].find((each) => isSame(each) && isUsable(each)) ?? this.#all(".dock")[0];
    }

    #variants(variants = []) {
        const thumbnail = ({ key, origin }, number) => make("img", { src: this.address(`variant/${key}`), alt: `Fill ${number + 1}`, title: origin });
        const buttons = variants.map((each, number) => button({ do: "variant", number }, thumbnail(each, number), { pressed: each.chosen }));
        return variants.length > 1 && [make("p", { className: "small" }, "Other fills"), buttons];
    }

    #toShare(keys) {
        const figure = (key, title) => make("figure", {}, make("img", { src: this.address(`photo/${key}`), alt: "", loading: "lazy" }), make("figcaption", {}, title));
        return keys && [figure(keys[1], "The original"), figure(keys[0], "The result")];
    }
}

/** A suggestion that was taken up keeps its place, or a second tap would land on another name. */
function offers({ offers: found, named }) {
    if (!found) return make("span", { className: "small" }, "Looking at the photo…");
    const suggestion = ([name, title]) => button({ do: "name", name }, title, { className: "suggestion", disabled: named.includes(name) });
    const object = (name) => button({ do: "name", name }, name, { pressed: named.includes(name) });
    const buttons = [...Object.entries(found.suggestions).map(suggestion), ...found.objects.map(object)];
    return buttons.length ? buttons : make("span", { className: "small" }, "Nothing that has a name was found.");
}

function verdict({ headline, confidence, check, origin, doubtful } = {}) {
    const words = make("p", { title: origin && `Shown: ${origin}.` }, make("b", {}, headline), check?.join(" "));
    const className = check?.length ? "doubtful" : confidence === null ? "unrated" : "";
    return headline && make("div", { className }, words, doubtful.length && button({ do: "redo part" }, "Redo this part"));
}

function notes(result, card) {
    return [breakdown.leftovers(card, true), result.offers_jpeg && button({ download: "jpeg" }, "Download as JPEG"), result.notes.map(note)];
}

function models(byRole = {}) {
    return Object.entries(byRole).map(([role, model]) => [make("dt", {}, role), make("dd", {}, model)]);
}

function link({ id, key, address, name, everything, made }) {
    const shows = everything ? "the result, the original, the breakdown and the settings" : "the result alone";
    const date = make("time", { className: "small" }, new Date(made).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));
    return make("li", {},
        make("div", { className: "row" }, make("img", { src: `${ROOT}shared/${id}/small.jpg`, alt: "" }), make("div", {}, make("p", {}, `${name}: shows ${shows}.`), date)),
        make("div", { className: "row" },
            make("input", { value: address, readOnly: true, ariaLabel: "Link to share", onfocus: ({ target }) => target.select() }),
            button({ copy: address }, "Copy")),
        make("div", { className: "row" }, button({ copy: `${address}&key=${key}` }, "Copy a link that deletes it"), button({ unshare: id }, "Delete")));
}
