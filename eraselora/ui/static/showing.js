// Which of the photo, the breakdown and the result is on the stage, and what a stroke there means.

// `tap` and `drag` name the actions. Where there is no `tap`, a tap is a dab.
const TOOLS = {
    mark: { tap: "select", drag: "brush", colour: "target" },
    unmark: { drag: "unmark", hint: "Rub out what must stay." },
    restore: { drag: "restore", hint: "Paint the original back." },
    "non-target": { tap: "non-target", drag: "non-target", colour: "non-target", hint: "Tap an object to switch it, or paint an area." },
    shadow: { tap: "shadow", drag: "shadow", colour: "shadow", hint: "Tap a shadow to switch it, or paint one." },
};
const USUAL_TOOL = { photo: "mark", breakdown: "none", result: "mark" };

export class Showing {
    split = 0; // how much of the stage's width shows the slider's left side
    #what = "photo";
    #tool = "mark";
    #toggles = {};

    choose(what, view) {
        if (what === this.#what || !view[what]) return;
        [this.#what, this.#tool] = [what, USUAL_TOOL[what]];
    }

    switchTool(tool) {
        this.#tool = tool === this.#tool ? USUAL_TOOL[this.#what] : tool;
        this.split = 0;
    }

    toggle(name, { result }) {
        this.#toggles[name] = !this.#toggles[name];
        if (name === "comparing" && result.unexcluded) this.split = +this.#toggles.comparing;
    }

    /** Whatever has changed is shown: new marks on the photo, and a new picture as the result. */
    follow(before, view) {
        const hasEnded = before.job && !view.job;
        const isNewPicture = before.photo?.key !== view.photo?.key;
        const isCorrecting = this.#what === "breakdown" && view.breakdown && !hasEnded && before.photo?.original === view.photo.original;
        if (!isCorrecting && (hasEnded || isNewPicture || before.marks !== view.marks || !view[this.#what])) {
            this.choose(view.result && !view.marks ? "result" : "photo", { ...view, photo: true });
        }
        if (!view.marks && this.#tool === "unmark" && before.marks) this.#tool = "mark";
        if (isNewPicture || ((hasEnded || view.said) && !view.result?.unexcluded)) [this.split, this.#toggles.comparing] = [0, false];
        else if (hasEnded) this.split = +Boolean(this.#toggles.comparing);
        if (isNewPicture) this.#toggles.sharing = false;
    }

    state(view) {
        const { unexcluded } = view.result ?? {};
        const compared = `Without exclusion${unexcluded?.stand_in ? " (only its draft)" : ""}`;
        return {
            shows: view.job?.shows ?? this.#what,
            tool: this.#tool,
            toggles: this.#toggles,
            hint: TOOLS[this.#tool]?.hint ?? this.#hint(view),
            sides: this.#toggles.comparing && unexcluded ? [compared, "With exclusion"] : ["Before", this.split ? "After" : "After. Slide to see before."],
        };
    }

    /** After an erase, "Photo" has that erase's marks, and a stroke there amends them. */
    tool(view) {
        return TOOLS[this.#tool] && { ...TOOLS[this.#tool], amends: this.#what === "photo" && Boolean(view.result && !view.marks) };
    }

    /** The paths of the layers, from the bottom up, and of the picture on the slider's left. */
    pictures({ photo, subject, job, result, breakdown, offers, marks }) {
        const under = job?.preview ? `preview/${job.preview}` : `photo/${subject.photo}`;
        const suggested = !subject.marks && !job && offers?.where && `suggested/${offers.where}`;
        const layers = {
            photo: [under, subject.marks && `marks/${subject.marks}`, suggested],
            breakdown: [under, breakdown && `breakdown/${breakdown.key}`],
            result: job ? [under] : [`photo/${photo.key}`, !marks && !this.#toggles.sharing && !this.#toggles.comparing && result?.verdict.doubtful.length && `doubtful/${photo.key}`],
        }[job?.shows ?? this.#what];
        const left = (this.#toggles.comparing && result?.unexcluded?.key) || photo.original;
        return { layers: layers.filter(Boolean), left: !job && this.#what === "result" && `photo/${left}` };
    }

    #hint({ subject, belongings }) {
        if (this.#what !== "photo") return "";
        if (!subject?.marks) return "Tap a thing, circle it, or paint over it.";
        return `${belongings.length ? `Also marked: ${belongings.join(", ")}. ` : ""}Tap a marked thing to spare it.`;
    }
}
