// The breakdown's tags, their labels on the photo, and what the MLLM said.

import { button, make } from "./elements.js";

const ADDITIONS = {
    shadow: ["Its shadow", "removed too"],
    completion: ["Parts that the marks missed", "erased too"],
    "doubtful shadow": ["Perhaps its shadow", "left as it is"],
};
const EXCLUDED = "kept out of the fill, but for one that plainly passes behind the target";

export function labels(card) {
    return card?.labels.map(({ text, colour, x, y }) => make("span", { className: "label", style: `--x: ${x}; --y: ${y}; --colour: ${colour}` }, text));
}

export function tags(card, { colours, has_backbone }) {
    if (!card) return null;
    const credit = (tag) => Object.hasOwn(card.named_by, tag) && make("small", { ariaHidden: true }, `by ${card.named_by[tag]}`);
    const chip = (tag) => make("span", { className: "chip" }, tag, credit(tag));
    const group = (name, [title, meaning], chips) =>
        make("div", { className: `group ${name}`, style: `--colour: ${colours[name] ?? "grey"}` },
            make("h3", {}, title, make("small", {}, `: ${meaning}`)), make("div", { className: "row" }, ...chips));
    const menu = ([text, count]) =>
        make("details", { name: "non-target" },
            make("summary", { className: "chip" }, count > 1 ? `${text} × ${count}` : text, credit(text)),
            button({ do: "release", text }, "Use it as background"), button({ do: "erase too", text }, "Erase it too"));
    const surface = ({ tag, colour, on, located }) => {
        const element = located || has_backbone ? button({ do: "switch", text: tag }, [tag, credit(tag)], { className: "chip", pressed: on }) : chip(tag);
        return Object.assign(element, { style: `--colour: ${colour}` });
    };
    const others = card.non_targets.map((each) => (card.exclusion ? menu(each) : chip(each[0])));
    return [
        group("target", ["Target", "erased"], card.target.length ? card.target.map(chip) : [chip("no name")]),
        group("non-target", ["Non-targets", !others.length ? "none" : card.exclusion ? EXCLUDED : "may be copied from, as exclusion is off"], others),
        group("background", ["Background", "fills the gap, unless you switch it off"], card.background.map(surface)),
        ...card.additions.map((name) => group(name, [make("span", { className: "swatch" }, ADDITIONS[name][0]), ADDITIONS[name][1]], [])),
        card.dropped.length && group("dropped", ["Dropped", "named, but not found"], card.dropped.map(chip)),
    ];
}

/** What the models found and left, as buttons that take it too. */
export function leftovers(card, erases) {
    return [
        card?.additions.includes("doubtful shadow") && button({ do: "accept shadow", erases }, "Remove its shadow too", { className: "suggestion" }),
        card?.held.length && button({ do: "erase held", erases }, `Remove the ${card.held.join(" and ")} too`, { className: "suggestion" }),
    ];
}

export function transcript(card) {
    if (!card?.transcript.length) return make("p", { className: "small" }, "Nothing: the detector had a name for everything.");
    const turns = card.transcript.flatMap(([asked, replied]) => [make("p", { className: "asked" }, asked), make("p", { className: "replied" }, replied)]);
    return [make("p", { className: "small" }, `To ${card.models.reasoner}, each time with a part of the photo or all of it.`), ...turns];
}
