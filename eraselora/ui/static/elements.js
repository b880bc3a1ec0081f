// Making elements. Text always goes in as text.

/** make("a", {href, data: {do: "x"}}, "text") */
export function make(tag, { data = {}, pressed, ...properties } = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    Object.assign(element.dataset, data);
    if (pressed !== undefined) element.setAttribute("aria-pressed", pressed);
    element.append(...children.flat().filter(Boolean));
    return element;
}

export const isShown = (element) => Boolean(element?.offsetParent);

export const button = (data, content, options = {}) => make("button", { type: "button", data, ...options }, content);

/** For the server's own fragments, in which it has escaped every text. */
export const html = (fragment) => document.createRange().createContextualFragment(fragment ?? "");
