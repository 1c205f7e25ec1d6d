// Unpacking a surface, and rendering it as Surface.relight does.

const facts = JSON.parse(document.getElementById("facts").textContent);

const MATTE_ALBEDO = 0.7;
// Sharpened gloss: how much a normal's difference from its neighbours is enlarged, over what
// distance in pixels, and a highlight about 10 degrees in radius on a dark ground.
const SHARPENING = 1.5, REACH = 2, SHININESS = 45, GLOSS = 0.6, GLOSS_ALBEDO = 0.15;
// The screen's code for each step of linear light, from 0 to 1.
const SRGB = Uint8ClampedArray.from(facts.srgb), TABLE_STEPS = SRGB.length - 1;

// A function from 0 to 1, as a table.
function tabulated(curve) {
  return Float32Array.from({ length: TABLE_STEPS + 1 }, (_, i) => curve(i / TABLE_STEPS));
}
const lookUp = (table, x) => table[(Math.min(Math.max(x, 0), 1) * TABLE_STEPS + 0.5) | 0];
const HIGHLIGHT = tabulated((x) => GLOSS * x ** SHININESS);

async function unpacked(text, decode) {
  const letters = atob(text), deflated = new Uint8Array(letters.length);
  for (let i = 0; i < letters.length; i++) deflated[i] = letters.charCodeAt(i);
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const plane = new Float32Array(bytes.length / 2);
  for (let i = 0, code = 0; i < plane.length; i++) {
    code = (code + bytes[i] + 256 * bytes[plane.length + i]) & 0xffff;
    plane[i] = decode(code);
  }
  return plane;
}

async function surfaceOf(facts) {
  const component = (code) => (2 * code) / facts.levels - 1;
  const decoders = [component, component, component, (code) => code * facts.heightStep];
  const albedo = (code) => facts.headroom * (code / facts.levels) ** 2;
  const [x, y, z, depth, red, green = red, blue = red] =
    await Promise.all(facts.planes.map((text, i) => unpacked(text, decoders[i] ?? albedo)));
  const falloff = tabulated((cosine) => cosine ** facts.falloff);
  return { width: facts.width, height: facts.height, x, y, z, depth, red, green, blue, falloff };
}

// The same surface at every so many pixels, for quick frames while the light moves.
function thinned(surface, step) {
  const width = Math.ceil(surface.width / step), height = Math.ceil(surface.height / step);
  const small = { width, height, falloff: surface.falloff };
  for (const name of ["x", "y", "z", "depth", "red", "green", "blue"]) {
    const from = surface[name], to = small[name] = new Float32Array(width * height);
    const scale = name === "depth" ? 1 / step : 1;
    for (let row = 0, i = 0; row < height; row++)
      for (let column = 0; column < width; column++)
        to[i++] = scale * from[step * (row * surface.width + column)];
  }
  return small;
}

// The share of each pixel that the light reaches, in one sweep away from it.
function castShadows(surface, [lightX, lightY, up]) {
  const { width, height, depth } = surface, down = lightY, right = -lightX;
  const lit = surface.lit ??= new Float32Array(width * height);
  const turned = Math.abs(right) > Math.abs(down);
  const [along, across] = turned ? [right, down] : [down, right];
  if (Math.abs(along) <= 1e-6 * up) return lit.fill(1);
  const [lines, length, lineStride, stride] =
    turned ? [width, height, 1, width] : [height, width, width, 1];
  const share = Math.abs(across / along), drop = up / Math.abs(along), side = across > 0 ? -1 : 1;
  let ceiling = new Float32Array(length + 2), next = new Float32Array(length + 2);
  for (let line = 0; line < lines; line++) {
    let at = (along > 0 ? line : lines - 1 - line) * lineStride;
    for (let i = 1; i <= length; i++, at += stride) {
      const shadow = (1 - share) * ceiling[i] + share * ceiling[i + side] - drop;
      lit[at] = Math.min(Math.max(1 + 2 * (depth[at] - shadow), 0), 1);
      next[i] = Math.max(shadow, depth[at]);
    }
    [ceiling, next] = [next, ceiling];
  }
  return lit;
}

// Unsharp masking of the normals (Malzbender et al. 2006). Neighbours off the object are left out.
function sharpened({ width, height, x, y, z }) {
  const sharp = { x: x.slice(), y: y.slice(), z: z.slice() };
  const offsets = [-REACH, REACH, -REACH * width, REACH * width];
  for (let row = REACH; row < height - REACH; row++)
    for (let i = row * width + REACH; i < (row + 1) * width - REACH; i++) {
      if (!(z[i] > 0)) continue;
      let a = x[i], b = y[i];
      for (const offset of offsets) {
        if (!(z[i + offset] > 0)) continue;
        a += (SHARPENING / 4) * (x[i] - x[i + offset]);
        b += (SHARPENING / 4) * (y[i] - y[i + offset]);
      }
      const length = Math.sqrt(a * a + b * b + z[i] * z[i]);
      sharp.x[i] = a / length, sharp.y[i] = b / length, sharp.z[i] = z[i] / length;
    }
  return sharp;
}

function rendered(surface, { light, mode, shadows, brightness }) {
  const image = surface.image ??= new ImageData(surface.width, surface.height), out = image.data;
  const { x, y, z } = mode === "gloss" ? surface.sharp ??= sharpened(surface) : surface;
  const { red, green, blue, falloff } = surface, [lx, ly, lz] = light;
  const lit = shadows && mode !== "normals" ? castShadows(surface, light) : null;
  const bisect = 1 / Math.sqrt(2 + 2 * lz);
  for (let i = 0, at = 0; i < x.length; i++, at += 4) {
    out[at + 3] = x[i] || y[i] || z[i] ? 255 : 0;
    if (mode === "normals") {
      out[at] = 127.5 * (1 + x[i]), out[at + 1] = 127.5 * (1 + y[i]);
      out[at + 2] = 127.5 * (1 + z[i]);
      continue;
    }
    const facing = x[i] * lx + y[i] * ly + z[i] * lz;
    const strength = lit ? brightness * lit[i] : brightness;
    const shading = strength * lookUp(falloff, facing);
    if (mode === "colour") {
      out[at] = lookUp(SRGB, shading * red[i]), out[at + 1] = lookUp(SRGB, shading * green[i]);
      out[at + 2] = lookUp(SRGB, shading * blue[i]);
      continue;
    }
    let grey = shading * (mode === "matte" ? MATTE_ALBEDO : GLOSS_ALBEDO);
    if (mode === "gloss" && facing > 0)
      grey += strength * lookUp(HIGHLIGHT, (facing + z[i]) * bisect);
    out[at] = out[at + 1] = out[at + 2] = lookUp(SRGB, grey);
  }
  return image;
}
