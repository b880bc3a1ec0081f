// The breakdown's tags, their labels on the photo, and what the MLLM said.

import { button, make } from "./elements.js";

const ADDITIONS = {
    shadow: ["Its shadow", "removed too"],
    completion: ["Parts that the marks missed", "erased too"],
    "doubtful shadow": ["Perhaps its shadow", "left as it is"],
};
const EXCLUDED = "kept out of the fill, except to mend one that the target hid";

export function labels(card) {
    return card?.labels.map(({ text, colour, x, y }) => make("span", { className: "label", style: `--x: ${x}; --y: ${y}; --colour: ${colour}` }, text));
}

export function tags(card, isNaming, { colours, has_backbone }) {
    if (!card) return null;
    const chip = (tag) => make("span", { className: "chip" }, tag);
    /** `chips` are [tag, element], and stand with the model that gave their tags. */
    const group = (name, [title, meaning], chips) => {
        const modelOf = ([tag]) => Object.hasOwn(card.named_by, tag) && card.named_by[tag];
        const row = (model) =>
            make("div", { className: "row" }, chips.filter((each) => modelOf(each) === model).map(([, element]) => element), model && make("small", {}, `by ${model}`));
        return make("div", { className: `group ${name}`, style: `--colour: ${colours[name] ?? "grey"}` },
            make("h3", {}, title, make("small", {}, `: ${meaning}`)), [...new Set(chips.map(modelOf))].map(row));
    };
    const menu = (text, count) =>
        make("details", { name: "non-target" },
            make("summary", { className: "chip" }, count > 1 ? `${text} × ${count}` : text),
            button({ do: "release", text }, "Use it as background"), button({ do: "erase too", text }, "Erase it too"));
    const surface = ({ tag, colour, on, located }) => {
        const element = located || has_backbone ? button({ do: "switch", text: tag }, tag, { className: "chip", pressed: on }) : chip(tag);
        return [tag, Object.assign(element, { style: `--colour: ${colour}` })];
    };
    const plain = (names) => names.map((tag) => [tag, chip(tag)]);
    const others = card.non_targets.map(([tag, count]) => [tag, card.exclusion ? menu(tag, count) : chip(tag)]);
    return [
        group("target", ["Target", card.target.length ? "erased" : "erased; no model is sure what it is"], plain(card.target)),
        group("background", ["Background", isNaming ? "being named…" : "fills the gap, unless you switch it off"], card.background.map(surface)),
        group("non-target", ["Non-targets", !others.length ? "none" : card.exclusion ? EXCLUDED : "may be copied from, as exclusion is off"], others),
        ...card.additions.map((name) => group(name, [make("span", { className: "swatch" }, ADDITIONS[name][0]), ADDITIONS[name][1]], [])),
        card.dropped.length && group("dropped", ["Dropped", "named, but not found"], plain(card.dropped)),
    ];
}

/** What the models found and left, as buttons that take it too. */
export function leftovers(card, erases) {
    return [
        card?.additions.includes("doubtful shadow") && button({ do: "accept shadow", erases }, "It may have a shadow: remove that too", { className: "suggestion" }),
        card?.held.length && button({ do: "erase held", erases }, `Remove the ${card.held.join(" and ")} too`, { className: "suggestion" }),
    ];
}

export function transcript(card) {
    if (!card?.transcript.length) return make("p", { className: "small" }, "Nothing: the detector had a name for everything.");
    const turns = card.transcript.flatMap(([asked, replied]) => [make("p", { className: "asked" }, asked), make("p", { className: "replied" }, replied)]);
    return [make("p", { className: "small" }, `To ${card.models.reasoner}, each time with a part of the photo or all of it. A percentage is how sure it was.`), ...turns];
}
