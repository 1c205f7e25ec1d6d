"""The viewer in a real browser, worked with the mouse and compared with Surface.relight."""

import base64
import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from chromium import PROGRAM, Chromium
from photoalign import stereo, synthetic
from photoalign.images.transfer import linear_to_srgb
from photoalign.lighting.directions import unit

pytestmark = [
    pytest.mark.outside,
    pytest.mark.skipif(not PROGRAM, reason="needs chromium or google-chrome on the PATH"),
]
SHIFT = 8
DRAWN = """new Promise((resolve, reject) => {
    const start = Date.now(), look = () => {
        if (document.getElementById("stage").ariaBusy === "false")
            resolve(document.getElementById("picture").toDataURL());
        else if (Date.now() - start > 30000) reject("nothing is drawn");
        else setTimeout(look, 10);
    };
    look();
})"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    yield (chromium := Chromium(tmp_path_factory.mktemp("profile")))
    chromium.close()


@pytest.fixture(scope="module")
def surface():
    lights = synthetic.lights(16, max_angle=50)
    paint = np.dstack([synthetic.dome((72, 96), seed=seed).albedo for seed in range(3)])
    pictures = synthetic.relief((72, 96)).render(lights)[..., None] ** 1.2 * paint
    return stereo.solve(pictures, lights, np.tri(72, 96, 70, bool))


@pytest.fixture
def show(browser, tmp_path):
    def show(surface, **options):
        stereo.write_viewer(path := tmp_path / "viewer.html", surface, **options)
        browser.open(path)
        return shown(browser)

    yield show
    assert not browser.reported("Runtime.exceptionThrown")
    assert not browser.reported("Log.entryAdded")
    assert len(browser.reported("Network.requestWillBeSent")) == 1  # the page itself


def shown(browser):
    encoded = browser.evaluate(DRAWN).partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGBA"), float)


def drag_light(browser, x, y, over="#sky"):
    box = browser.box(over)
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    browser.drag(middle, middle + np.array([x, -y]) * min(box["width"], box["height"]) / 2)
    return [x, y, np.sqrt(1 - x * x - y * y)]


def assert_shows(picture, linear, surface):
    expected = 255 * linear_to_srgb(np.minimum(np.atleast_3d(linear), 1))
    misses = np.abs(picture[..., :3] - expected)[surface.mask]
    assert misses.mean() < 0.5 and np.percentile(misses, 99) < 2.5
    np.testing.assert_array_equal(picture[..., 3] > 0, surface.mask)


def white(surface):
    paint = surface.albedo if surface.colour is None else surface.colour.max(axis=2)
    return np.percentile(paint[surface.mask], 99)


def test_dragged_light_gives_the_picture_that_relight_does(browser, show, surface):
    show(surface)
    for x, y in [(0, 0), (0.96, 0.24), (-0.92, -0.36), (0.2, 0.96), (-0.36, -0.92)]:
        light = drag_light(browser, x, y)
        assert_shows(shown(browser), surface.relight(light, colour=True) / white(surface), surface)
    cast = shown(browser)
    browser.click("[name=shadows]")
    attached = surface.relight(light, colour=True, shadows=False) / white(surface)
    assert_shows(shown(browser), attached, surface)
    assert np.mean(shown(browser)[..., 0] > cast[..., 0] + 20) > 0.02


def test_light_follows_a_drag_on_the_picture_and_the_arrow_keys(browser, show, surface):
    show(grey := replace(surface, colour=None))
    light = drag_light(browser, 0.5, -0.6, over="#stage")
    assert_shows(shown(browser), grey.relight(light) / white(grey), grey)
    drag_light(browser, 0, 0)
    for _ in range(6):
        browser.call("Input.dispatchKeyEvent", type="keyDown", key="ArrowUp")
    assert_shows(shown(browser), grey.relight([0, 0.3, np.sqrt(0.91)]) / white(grey), grey)


def test_matte_gloss_and_normals(browser, show, surface):
    show(surface)
    light, inside = drag_light(browser, 0.4, 0.2), surface.mask
    browser.click("[value=matte]")
    unpainted = replace(surface, albedo=np.full_like(surface.albedo, 0.7))
    assert_shows(shown(browser), unpainted.relight(light), surface)

    browser.click("[value=gloss]")
    gloss, mirror = shown(browser)[..., 0], surface.normals @ unit(np.add(light, [0, 0, 1]))
    assert gloss[mirror > 0.997].mean() > 1.5 * gloss[inside & (mirror < 0.92)].mean()

    browser.click("[value=normals]")
    assert np.abs(shown(browser)[..., :3] - 127.5 * (1 + surface.normals))[inside].max() < 1


def test_zoom_keeps_the_point_under_the_pointer_and_the_scale_bar_true(browser, show, surface):
    def bar_in_millimetres():
        length = browser.box("#scale")["width"] / browser.box("#picture")["width"] * 96 * 0.25
        return length, float(browser.evaluate("scale.textContent").removesuffix(" mm"))

    before = show(surface, pixel_size=0.25)
    fitted, bar = browser.box("#picture"), bar_in_millimetres()
    assert bar[0] == pytest.approx(bar[1], rel=0.01)
    browser.mouse("mouseWheel", (200, 300), deltaX=0, deltaY=-400)
    browser.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    close, bar = browser.box("#picture"), bar_in_millimetres()
    assert close["width"] > 2 * fitted["width"] and bar[0] == pytest.approx(bar[1], rel=0.01)
    for start, size, point in (("x", "width", 200), ("y", "height", 300)):
        shares = [(point - box[start]) / box[size] for box in (fitted, close)]
        assert shares[0] == pytest.approx(shares[1], abs=1e-3)

    browser.drag((300, 300), (260, 330), modifiers=SHIFT)
    moved = browser.box("#picture")
    assert (moved["x"] - close["x"], moved["y"] - close["y"]) == pytest.approx((-40, 30), abs=0.1)
    browser.click("#fit")
    assert browser.box("#picture") == fitted
    np.testing.assert_array_equal(shown(browser), before)


def test_names_and_notes_stay_text(browser, show, surface):
    name = "</script><img src=x onerror=\"document.title='run'\"><!-- $script &amp; pièce \u2028"
    show(replace(surface, notes=(name, "<b>bold</b>")), title=name)
    texts = browser.evaluate("[...document.querySelectorAll('h1, li')].map((e) => e.textContent)")
    assert texts == [name, name, "<b>bold</b>"]
    assert browser.evaluate("document.querySelectorAll('img, b, script').length") == 2


def test_large_surface_is_averaged(show, surface):
    picture = show(surface, max_pixels=2000)[..., 1]
    whole = surface.relight([-0.5, 0.5, np.sqrt(0.5)], colour=True)[..., 1] / white(surface)
    expected = 255 * linear_to_srgb(whole.reshape(36, 2, 48, 2).mean(axis=(1, 3)))
    assert np.median(np.abs(picture - expected)) < 2


def test_large_picture_is_drawn_coarsely_while_the_light_moves_and_then_in_full(
    browser, show, surface
):
    names = ("normals", "albedo", "colour", "confidence", "mask")
    maps = {name: getattr(surface, name).repeat(9, 0).repeat(9, 1) for name in names}
    show(large := replace(surface, **maps))
    browser.evaluate(
        "var widths = []; new MutationObserver(() => widths.push(picture.width))"
        ".observe(picture, {attributes: true})"
    )
    light = drag_light(browser, 0.96, 0.2)
    assert_shows(shown(browser), large.relight(light, colour=True) / white(large), large)
    assert set(browser.evaluate("widths")) == {432, 864}


def test_pinch_zooms(browser, show, surface):
    show(surface)
    fitted = browser.box("#picture")["width"]
    for kind, apart in (("touchStart", 50), ("touchMove", 100), ("touchEnd", 100)):
        points = [{"x": 350 + side * apart, "y": 300} for side in (-1, 1)]
        browser.call("Input.dispatchTouchEvent", type=kind, touchPoints=points)
    assert browser.box("#picture")["width"] == pytest.approx(2 * fitted, rel=0.02)
