// The canvas: it zooms, pans and takes strokes. Places are in the photo's own pixels.

const OVERVIEW_SIDE = 2048; // of a whole layer; closer in, the part in sight is fetched
const MOST_ZOOM = 12; // screen pixels for one of the photo's
const TAP = 8; // screen pixels that a tap may wander
const RETRY_MS = 1000, TRIES = 6; // a busy server refuses pictures
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** Null if it cannot be had, or is no longer wanted. */
async function load(address, isWanted) {
    for (let tries = TRIES; tries && isWanted(); tries--) {
        const image = Object.assign(new Image(), { src: address });
        if (await image.decode().then(() => true, () => false)) return image;
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
    return null;
}

export class Stage {
    tool = null; // {radius, colour, tap}. Without one, a drag pans
    loaded = Promise.resolve();
    #split = 0; // the share of the canvas's width that the left picture covers
    #photo;
    #size = [1, 1];
    #zoom = 1; // 1 fits the photo
    #centre = [0, 0];
    #addresses = [];
    #layers = []; // each {address, whole, part, box, isLeft}
    #strokes = new Set(); // drawn here until the server's marks show them
    #pointers = new Map();
    #stroke = null;
    #cursor = null;
    #closer;

    /**
     * `stroked` gets {tool, radius, points}, in units of the photo's longer side, and returns a promise.
     * `framed` gets the photo's place on the canvas, and whether it is zoomed.
     */
    constructor(canvas, stroked, framed) {
        Object.assign(this, { canvas, stroked, framed, pen: canvas.getContext("2d") });
        new ResizeObserver(() => this.#moved()).observe(canvas);
        canvas.onpointerdown = (event) => this.#press(event);
        canvas.onpointermove = (event) => this.#drag(event);
        canvas.onpointerup = canvas.onpointercancel = (event) => this.#lift(event);
        canvas.onpointerleave = () => ((this.#cursor = null), this.#draw());
        canvas.oncontextmenu = (event) => event.preventDefault();
        canvas.onkeydown = (event) => this.#key(event);
        // Or the browser takes a quick stroke for a fling, and swallows the next tap to stop it.
        canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
        canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    }

    /** The layers' addresses, from the bottom up. Those before stay until these have loaded. */
    show(photo, size, layers, left) {
        if (photo !== this.#photo) {
            [this.#photo, this.#size, this.#zoom, this.#layers] = [photo, size, 1, []];
            this.#dropStroke();
        }
        const addresses = left ? [...layers, left] : layers;
        if (String(addresses) === String(this.#addresses)) return;
        this.#addresses = addresses;
        const isWanted = () => addresses === this.#addresses;
        const old = new Map(this.#layers.map((layer) => [layer.address, layer]));
        this.loaded = Promise.all(addresses.map((address) => old.get(address)?.whole ?? load(address, isWanted))).then((images) => {
            if (!isWanted()) return;
            if (images.includes(null)) return void (this.#addresses = []);
            this.#layers = addresses.map((address, index) => ({ ...old.get(address), address, whole: images[index], isLeft: index === layers.length }));
            this.canvas.dataset.shows = layers.map((address) => address.split("/").at(-2));
            this.#moved();
        });
    }

    slide(split) {
        if (split === this.#split) return;
        this.#split = split;
        this.#draw();
    }

    fit() {
        this.#zoomAt(0, this.#middle);
    }

    get #screen() {
        return [this.canvas.clientWidth, this.canvas.clientHeight];
    }

    get #middle() {
        return this.#screen.map((side) => side / 2);
    }

    get #scale() {
        return this.#zoom * Math.min(...this.#screen.map((side, axis) => side / this.#size[axis]));
    }

    #inPhoto(point) {
        return point.map((value, axis) => this.#centre[axis] + (value - this.#middle[axis]) / this.#scale);
    }

    #pointOf(event) {
        const { left, top } = this.canvas.getBoundingClientRect();
        return [event.clientX - left, event.clientY - top];
    }

    #zoomAt(factor, point) {
        const place = this.#inPhoto(point);
        this.#zoom = clamp(this.#zoom * factor, 1, Math.max(1, (MOST_ZOOM * this.#zoom) / this.#scale));
        this.#bring(place, point);
    }

    #bring(place, point) {
        this.#centre = place.map((value, axis) => value - (point[axis] - this.#middle[axis]) / this.#scale);
        this.#moved();
    }

    #moved() {
        if (!this.canvas.clientWidth) return;
        // The view stays within the unzoomed one, margins included, so that zooming never has to shift it.
        this.#centre = this.#size.map((side, axis) => {
            const slack = Math.min(side / 2, (this.#middle[axis] / this.#scale) * (this.#zoom - 1));
            return clamp(this.#centre[axis], side / 2 - slack, side / 2 + slack);
        });
        const [left, top] = this.#centre.map((value, axis) => this.#middle[axis] - value * this.#scale);
        const [width, height] = this.#size.map((side) => side * this.#scale);
        this.framed({ left, top, width, height }, this.#zoom > 1);
        this.#draw();
        clearTimeout(this.#closer);
        this.#closer = setTimeout(() => this.#fetchDetail(), 150);
    }

    #fetchDetail() {
        const longest = Math.max(...this.#size);
        if (longest <= OVERVIEW_SIDE || longest * this.#scale * devicePixelRatio <= OVERVIEW_SIDE) return;
        const corners = [[0, 0], this.#screen].map((point) => this.#inPhoto(point));
        const [left, top, right, bottom] = corners.flatMap((corner) => corner.map((value, axis) => clamp(Math.round(value), 0, this.#size[axis])));
        for (const layer of this.#layers.filter(({ address }) => /\/(photo|marks)\//.test(address))) {
            load(layer.address + new URLSearchParams({ left, top, right, bottom }), () => this.#layers.includes(layer)).then((part) => {
                if (part) Object.assign(layer, { part, box: [left, top, right - left, bottom - top] });
                this.#draw();
            });
        }
    }

    #draw() {
        const { canvas, pen } = this;
        [canvas.width, canvas.height] = this.#screen.map((side) => Math.round(side * devicePixelRatio));
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.translate(...this.#middle);
        pen.scale(this.#scale, this.#scale);
        pen.translate(-this.#centre[0], -this.#centre[1]);
        pen.imageSmoothingQuality = "high";
        for (const { whole, part, box, isLeft } of this.#layers) {
            pen.save();
            if (isLeft) {
                const [edge] = this.#inPhoto([this.#split * canvas.clientWidth, 0]);
                const covered = [0, 0, Math.max(0, edge), this.#size[1]];
                pen.clearRect(...covered);
                pen.beginPath();
                pen.rect(...covered);
                pen.clip();
            }
            if (part) {
                pen.drawImage(part, ...box);
                pen.beginPath();
                pen.rect(0, 0, ...this.#size);
                pen.rect(...box);
                pen.clip("evenodd");
            }
            pen.drawImage(whole, 0, 0, ...this.#size);
            pen.restore();
        }
        pen.lineCap = pen.lineJoin = "round";
        for (const { points, radius, tool: { colour } } of this.#strokes) {
            Object.assign(pen, { strokeStyle: `${colour}99`, lineWidth: 2 * radius });
            pen.beginPath();
            pen.moveTo(points[0][0] + 0.01, points[0][1]); // a single point needs some length to be drawn
            for (const point of points) pen.lineTo(...point);
            pen.stroke();
        }
        for (const [colour, width] of this.#cursor && this.tool ? [["#0008", 3], ["#fff", 1]] : []) {
            Object.assign(pen, { strokeStyle: colour, lineWidth: width / this.#scale });
            pen.beginPath();
            pen.arc(...this.#inPhoto(this.#cursor), this.tool.radius / this.#scale, 0, 2 * Math.PI);
            pen.stroke();
        }
    }

    #press(event) {
        const point = this.#pointOf(event);
        this.canvas.setPointerCapture(event.pointerId);
        this.#pointers.set(event.pointerId, point);
        this.#dropStroke(); // a second finger makes a pinch of it
        if (this.#pointers.size > 1 || event.button || event.shiftKey || !this.tool || !this.#layers.length) return;
        this.#stroke = { tool: this.tool, points: [this.#inPhoto(point)], radius: this.tool.radius / this.#scale, from: point };
        this.#strokes.add(this.#stroke);
        this.#draw();
    }

    #drag(event) {
        const point = this.#pointOf(event);
        this.#cursor = event.pointerType === "touch" ? null : point;
        const before = [...this.#pointers.values()];
        if (!this.#pointers.has(event.pointerId)) return this.#draw();
        this.#pointers.set(event.pointerId, point);
        const stroke = this.#stroke;
        if (!stroke) return this.#pinch(before, [...this.#pointers.values()]);
        if (stroke.points.length === 1 && Math.hypot(point[0] - stroke.from[0], point[1] - stroke.from[1]) < TAP) return;
        stroke.points.push(this.#inPhoto(point));
        this.#draw();
    }

    /** With one pointer, this is a pan. */
    #pinch(before, after) {
        const middle = (points) => [0, 1].map((axis) => (points[0][axis] + points.at(-1)[axis]) / 2);
        const span = (points) => Math.hypot(...[0, 1].map((axis) => points[0][axis] - points.at(-1)[axis])) || 1;
        const place = this.#inPhoto(middle(before));
        this.#zoomAt(span(after) / span(before), middle(before));
        this.#bring(place, middle(after));
    }

    async #lift(event) {
        this.#pointers.delete(event.pointerId);
        const stroke = this.#stroke;
        const isTap = stroke?.points.length === 1;
        const isBeside = isTap && stroke.points[0].some((value, axis) => value < 0 || value > this.#size[axis]);
        if (!stroke || isBeside || event.type === "pointercancel") return this.#dropStroke();
        this.#stroke = null;
        const unit = (value) => +(value / Math.max(...this.#size)).toFixed(6);
        const radius = unit(isTap && stroke.tool.tap ? TAP / this.#scale : stroke.radius);
        await this.stroked({ tool: stroke.tool, radius, points: stroke.points.map((point) => point.map(unit)) });
        await this.loaded;
        this.#strokes.delete(stroke);
        this.#draw();
    }

    #dropStroke() {
        this.#strokes.delete(this.#stroke);
        this.#stroke = null;
        this.#draw();
    }

    #wheel(event) {
        if (this.#zoom === 1 && event.deltaY > 0) return; // the page scrolls on
        event.preventDefault();
        this.#zoomAt(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : event.deltaMode ? 0.05 : 0.002)), this.#pointOf(event));
    }

    #key(event) {
        const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5, 0: 0 }[event.key];
        const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
        if (event.ctrlKey || event.metaKey || (factor === undefined && !step)) return;
        event.preventDefault();
        if (step) this.#bring(this.#centre, this.#middle.map((value, axis) => value - 60 * step[axis]));
        else this.#zoomAt(factor, this.#middle);
    }
}
