// The before-and-after view. Both sides share one camera, and only what is visible is enlarged.

const MAX_VIEW_PIXELS = 5_000_000;
const MAX_PIXEL_SIZE = 48;
const ZOOM_STEP = 1.5;
const PAN_STEP = 60;
const SETTLE_MILLISECONDS = 120;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const element = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Viewer {
  #canvas = element("canvas");
  #picture = null;
  #scale = 2;
  #zoom = 1; // device pixels for each pixel of the source
  #centre = { x: 0, y: 0 };
  #layers = null;
  #pending = null;
  #timer = 0;
  #fetchLayers;

  /** `fetchLayers(picture, region, signal)` gives the bitmaps before, after and overlay. */
  constructor(fetchLayers) {
    this.#fetchLayers = fetchLayers;
    new ResizeObserver(() => this.#moved()).observe(this.#canvas);
    element("split").oninput = () => this.#draw();
    element("zoom-in").onclick = () => this.#zoomBy(ZOOM_STEP);
    element("zoom-out").onclick = () => this.#zoomBy(1 / ZOOM_STEP);
    element("zoom-fit").onclick = () => this.#zoomBy(this.#fitting() / this.#zoom);
    element("zoom-actual").onclick = () => this.#zoomBy(this.#scale / this.#zoom);
    this.#listenToPointers();
    this.#canvas.onkeydown = (event) => {
      if (event.ctrlKey || event.metaKey) return;
      if (event.key in ARROWS) this.#panBy(...ARROWS[event.key].map((way) => way * PAN_STEP));
      else if ("+=".includes(event.key)) this.#zoomBy(ZOOM_STEP);
      else if (event.key === "-") this.#zoomBy(1 / ZOOM_STEP);
      else return;
      event.preventDefault();
    };
  }

  /** Show a picture, or the same one under new settings. */
  show(picture, scale) {
    const fresh = picture !== this.#picture;
    [this.#picture, this.#scale, this.#layers] = [picture, scale, null];
    if (picture && fresh) {
      this.#centre = { x: picture.width / 2, y: picture.height / 2 };
      // Below the result's own size there is nothing to compare.
      this.#zoom = scale * clamp(Math.floor(this.#fitting() / scale), 1, 4);
    }
    this.#moved();
  }

  #listenToPointers() {
    const canvas = this.#canvas;
    const fingers = new Map();
    const gap = () => {
      const [a, b] = fingers.values();
      return b ? Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1 : 1;
    };
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      fingers.set(event.pointerId, event);
    };
    canvas.onlostpointercapture = (event) => fingers.delete(event.pointerId);
    canvas.onpointermove = (event) => {
      const [last, before] = [fingers.get(event.pointerId), gap()];
      if (!last) return;
      fingers.set(event.pointerId, event);
      const share = devicePixelRatio / fingers.size;
      this.#panBy((event.clientX - last.clientX) * share, (event.clientY - last.clientY) * share);
      if (fingers.size > 1) this.#zoomBy(gap() / before);
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      const x = event.offsetX * devicePixelRatio - canvas.width / 2;
      const y = event.offsetY * devicePixelRatio - canvas.height / 2;
      this.#zoomBy(2 ** (-event.deltaY / 300), x, y);
    };
  }

  #fitting() {
    const { clientWidth, clientHeight } = this.#canvas;
    const { width, height } = this.#picture;
    return devicePixelRatio * Math.min(clientWidth / width, clientHeight / height);
  }

  /** Zoom around a point, given from the canvas's centre. */
  #zoomBy(factor, x = 0, y = 0) {
    const least = Math.min(this.#fitting(), this.#scale);
    const zoom = clamp(this.#zoom * factor, least, MAX_PIXEL_SIZE * this.#scale);
    const change = zoom / this.#zoom;
    this.#zoom = zoom;
    this.#panBy(x * (1 - change), y * (1 - change));
  }

  #panBy(x, y) {
    this.#centre.x -= x / this.#zoom;
    this.#centre.y -= y / this.#zoom;
    this.#moved();
  }

  #moved() {
    clearTimeout(this.#timer);
    this.#pending?.abort();
    if (!this.#picture) return;
    const canvas = this.#canvas;
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
    for (const [axis, side] of [["x", "width"], ["y", "height"]]) {
      const length = this.#picture[side];
      const half = Math.min(canvas[side] / this.#zoom, length) / 2;
      this.#centre[axis] = clamp(this.#centre[axis], half, length - half);
    }
    element("zoom-level").value = `${Math.round((100 * this.#zoom) / this.#scale)}%`;
    canvas.ariaBusy = "true";
    this.#draw();
    this.#timer = setTimeout(() => this.#refresh(), SETTLE_MILLISECONDS);
  }

  /** The visible part of the source, or its middle if all of it would be slow to enlarge. */
  #visibleRegion() {
    const { width, height } = this.#picture;
    const across = Math.min(this.#canvas.width / this.#zoom, width);
    const down = Math.min(this.#canvas.height / this.#zoom, height);
    const part = Math.min(Math.sqrt(MAX_VIEW_PIXELS / (across * down)) / this.#scale, 1);
    const span = (centre, length, limit) => {
      const first = Math.max(Math.floor(centre - (length * part) / 2), 0);
      return [first, Math.min(Math.ceil(centre + (length * part) / 2), limit) - first];
    };
    const [left, w] = span(this.#centre.x, across, width);
    const [top, h] = span(this.#centre.y, down, height);
    return { region: [top, left, h, w], whole: part === 1 };
  }

  async #refresh() {
    const { signal } = (this.#pending = new AbortController());
    const { region, whole } = this.#visibleRegion();
    let hint = whole ? "" : "Only the middle is previewed. Zoom in to compare closely.";
    try {
      const bitmaps = await this.#fetchLayers(this.#picture, region, signal);
      if (!signal.aborted) this.#layers = { region, bitmaps };
    } catch (error) {
      hint = error.message;
    }
    if (signal.aborted) return;
    element("hint").textContent = hint;
    this.#canvas.ariaBusy = "false";
    this.#draw();
  }

  #draw() {
    const { width, height } = this.#canvas;
    const context = this.#canvas.getContext("2d");
    const divider = Math.round((width * element("split").value) / 100);
    const originX = Math.round(width / 2 - this.#centre.x * this.#zoom);
    const originY = Math.round(height / 2 - this.#centre.y * this.#zoom);
    const paint = (image, [top, left, h, w], from, to, replacing) => {
      const box = [originX + left * this.#zoom, originY + top * this.#zoom, w * this.#zoom, h * this.#zoom];
      context.save();
      context.beginPath();
      context.rect(from, 0, to - from, height);
      context.clip();
      if (replacing) context.clearRect(...box);
      // Magnified pixels stay square, so that the browser's own smoothing flatters neither side.
      context.imageSmoothingEnabled = box[2] < 2 * image.width;
      context.imageSmoothingQuality = "high";
      context.drawImage(image, ...box);
      context.restore();
    };
    context.clearRect(0, 0, width, height);
    paint(this.#picture.overview, [0, 0, this.#picture.height, this.#picture.width], 0, width);
    if (this.#layers) {
      const { region, bitmaps: [before, after, overlay] } = this.#layers;
      paint(before, region, 0, divider, true);
      paint(after, region, divider, width, true);
      if (overlay) paint(overlay, region, divider, width);
    }
    context.fillStyle = "#fff";
    context.fillRect(divider - devicePixelRatio, 0, 2 * devicePixelRatio, height);
  }
}
