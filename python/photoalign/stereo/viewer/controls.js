// The page: moving the light, zooming and panning. It follows shading.js in one module.

const QUICK_PIXELS = 500_000, REST_MILLISECONDS = 150;
// The lamp stays this far inside the rim of its disc, which is 5 degrees above the horizon.
const RIM = 0.996, KEY_STEP = 0.05;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const ZOOM_STEP = 1.5, MAX_ZOOM = 32, SMOOTHED_ZOOM = 3;

const element = (id) => document.getElementById(id);
const [stage, picture, sky, form] = ["stage", "picture", "sky", "controls"].map(element);
document.title = element("title").textContent = facts.title;
for (const note of facts.notes)
  element("notes").appendChild(document.createElement("li")).textContent = note;

const full = await surfaceOf(facts);
const step = Math.ceil(Math.sqrt((full.width * full.height) / QUICK_PIXELS));
const quick = step > 1 ? thinned(full, step) : full;
let light, frame, rest;
const view = { zoom: 1, left: 0, top: 0, fits: true };

function draw(surface) {
  const { mode, shadows, stops } = form.elements;
  const brightness = 2 ** stops.value;
  const settings = { light, mode: mode.value, shadows: shadows.checked, brightness };
  picture.width = surface.width, picture.height = surface.height;
  picture.getContext("2d").putImageData(rendered(surface, settings), 0, 0);
  stage.ariaBusy = surface !== full;
}

function redraw() {
  stage.ariaBusy = true;
  cancelAnimationFrame(frame), clearTimeout(rest);
  frame = requestAnimationFrame(() => {
    draw(quick);
    if (quick !== full) rest = setTimeout(draw, REST_MILLISECONDS, full);
  });
}

function moveLight(x, y) {
  const scale = Math.min(1, RIM / Math.hypot(x, y));
  x *= scale, y *= scale;
  light = [x, y, Math.sqrt(1 - x * x - y * y)];
  Object.assign(element("lamp").style, { left: `${50 + 50 * x}%`, top: `${50 - 50 * y}%` });
  const degrees = (radians) => Math.round((radians * 180) / Math.PI);
  const azimuth = (degrees(Math.atan2(y, x)) + 360) % 360;
  element("angles").value = `azimuth ${azimuth}°, elevation ${degrees(Math.asin(light[2]))}°`;
  redraw();
}

// An element is the sky seen from above, with the horizon on the circle that fits in it.
function pointLight(event, target) {
  const box = target.getBoundingClientRect(), radius = Math.min(box.width, box.height) / 2;
  moveLight((event.clientX - box.left - box.width / 2) / radius,
            (box.top + box.height / 2 - event.clientY) / radius);
}

const fittingZoom = () =>
  Math.min(stage.clientWidth / full.width, stage.clientHeight / full.height);

// Centred if it is smaller than the stage, and otherwise covering it.
function place() {
  const held = (start, size, room) =>
    size <= room ? (room - size) / 2 : Math.min(0, Math.max(start, room - size));
  view.left = held(view.left, view.zoom * full.width, stage.clientWidth);
  view.top = held(view.top, view.zoom * full.height, stage.clientHeight);
  picture.style.transform = `translate(${view.left}px, ${view.top}px) scale(${view.zoom})`;
  const close = view.zoom > Math.max(SMOOTHED_ZOOM, fittingZoom());
  picture.style.imageRendering = close ? "pixelated" : "auto";
  if (facts.millimetres) drawScale(facts.millimetres / view.zoom);
}

// The longest bar of 1, 2 or 5 times a power of ten that is under 200 pixels.
function drawScale(perPixel) {
  const most = 200 * perPixel, decade = 10 ** Math.floor(Math.log10(most));
  const length = decade * ([5, 2].find((digit) => digit * decade <= most) ?? 1);
  const scale = element("scale");
  scale.hidden = false, scale.style.width = `${length / perPixel}px`;
  scale.textContent = `${Number(length.toPrecision(1))} mm`;
}

// The point (x, y) of the stage stays where it is.
function zoomBy(factor, x = stage.clientWidth / 2, y = stage.clientHeight / 2) {
  const zoom = Math.max(Math.min(view.zoom * factor, MAX_ZOOM), fittingZoom());
  view.left = x - ((x - view.left) * zoom) / view.zoom;
  view.top = y - ((y - view.top) * zoom) / view.zoom;
  view.zoom = zoom, view.fits = zoom === fittingZoom();
  place();
}

const pointers = new Map();
const pans = (event) => event.shiftKey || event.buttons & 4 || form.elements.pan.checked;

function drag(event, target) {
  const last = pointers.get(event.pointerId);
  if (!last) return;
  pointers.set(event.pointerId, event);
  const other = [...pointers.values()].find((each) => each !== event);
  if (target === sky || !(other || pans(event))) return pointLight(event, target);
  view.left += (event.clientX - last.clientX) / pointers.size;
  view.top += (event.clientY - last.clientY) / pointers.size;
  if (!other) return place();
  const apart = (one) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY) + 1;
  zoomBy(apart(event) / apart(last),
         (event.clientX + other.clientX) / 2, (event.clientY + other.clientY) / 2);
}

for (const target of [stage, sky]) {
  target.onpointerdown = (event) => {
    if (event.button > 1) return;
    target.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    if (target === sky) pointLight(event, sky);
  };
  target.onpointermove = (event) => drag(event, target);
  target.onpointerup = target.onpointercancel = (event) => pointers.delete(event.pointerId);
}
sky.onkeydown = (event) => {
  const move = ARROWS[event.key];
  if (!move) return;
  event.preventDefault();
  moveLight(light[0] + KEY_STEP * move[0], light[1] + KEY_STEP * move[1]);
};
stage.addEventListener("wheel", (event) => {
  event.preventDefault();
  const notches = event.deltaY / (event.deltaMode === event.DOM_DELTA_PIXEL ? 100 : 3);
  zoomBy(ZOOM_STEP ** (-notches / 2), event.clientX, event.clientY);
}, { passive: false });
element("closer").onclick = () => zoomBy(ZOOM_STEP);
element("farther").onclick = () => zoomBy(1 / ZOOM_STEP);
element("fit").onclick = () => zoomBy(0);
form.oninput = () => {
  stage.classList.toggle("panning", form.elements.pan.checked);
  redraw();
};
form.onsubmit = (event) => event.preventDefault();
window.onresize = () => zoomBy(view.fits ? 0 : 1);

Object.assign(picture.style, { width: `${full.width}px`, height: `${full.height}px` });
element("status").remove();
zoomBy(0);
moveLight(-0.5, 0.5);
