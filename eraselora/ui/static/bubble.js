// A line of text that floats by the control that the visitor last used.
// It is never fixed to the window: on the Hub, that is a frame as tall as the whole page.

const GAP = 8;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

export class Bubble {
    constructor(element) {
        this.element = element;
    }

    get text() {
        return this.element.textContent;
    }

    /** Above a control, or within the top of a picture. */
    show(text, anchor) {
        const { element } = this;
        if (text !== this.text) element.textContent = text;
        if (!text || !element.offsetParent) return;
        const [by, page] = [anchor, element.offsetParent].map((each) => each.getBoundingClientRect());
        const above = by.top - element.offsetHeight - GAP;
        const top = anchor.matches(".stage, .proof") ? by.top + GAP : above < Math.max(0, page.top) ? by.bottom + GAP : above;
        const left = by.left + (by.width - element.offsetWidth) / 2 - page.left;
        element.style.top = `${clamp(top, GAP, innerHeight - element.offsetHeight - GAP) - page.top}px`;
        element.style.left = `${clamp(left, 0, page.width - element.offsetWidth)}px`;
    }
}
