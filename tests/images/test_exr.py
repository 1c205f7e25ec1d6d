"""Of an EXR file's layers, the picture is read."""

import numpy as np
import pytest

import photoalign as pa
from photoalign.images import as_images
from photoalign.images.decoding import openimageio


def write(path, parts):
    """Each part's name and its channels' names. A channel holds the sum of its name's letters."""
    oiio, specs = openimageio(), []
    for name, channels in parts.items():
        specs.append(spec := oiio.ImageSpec(5, 4, len(channels.split()), "float"))
        spec.channelnames, spec["name"] = channels.split(), name
    file = oiio.ImageOutput.create(str(path))
    assert file.open(str(path), tuple(specs))
    for number, (name, spec) in enumerate(zip(parts, specs, strict=True)):
        assert not number or file.open(str(path), spec, "AppendSubimage")
        values = [value_of(name, channel) for channel in spec.channelnames]
        assert file.write_image(np.tile(np.float32(values), (4, 5, 1)))
    assert file.close()
    return path


def value_of(part, channel):
    return sum((part + channel).encode())


def rgb(layer):
    return " ".join(f"{layer}{channel}" for channel in "RGB")


@pytest.mark.parametrize(
    ("parts", "part", "picture"),
    [
        ({"p": f"{rgb('AO.')} {rgb('')} A Z"}, "p", rgb("")),
        ({"p": f"{rgb('View.AO.')} {rgb('View.Combined.')} View.Z"}, "p", rgb("View.Combined.")),
        ({"p": f"{rgb('albedo.')} {rgb('beauty.')} A Z"}, "p", rgb("beauty.")),
        ({"p": f"N.X N.Y N.Z {rgb('render.')}"}, "p", rgb("render.")),
        ({"p": f"{rgb('albedo.')} Y Z"}, "p", "Y Y Y"),
        ({"p": "Z"}, "p", "Z Z Z"),
        ({"albedo": rgb(""), "depth": "Z", "rgba": rgb("")}, "rgba", rgb("")),
    ],
)
def test_the_finished_picture_is_found(tmp_path, parts, part, picture):
    read = pa.read_image(write(tmp_path / "a.exr", parts), colour=True)
    assert read[0, 0].tolist() == [value_of(part, channel) for channel in picture.split()]


def test_the_pictures_own_alpha_is_kept(tmp_path):
    path = write(tmp_path / "a.exr", {"p": f"{rgb('AO.')} AO.A {rgb('beauty.')} beauty.A"})
    assert as_images(path).stored(0).alpha[0, 0] == value_of("p", "beauty.A")


def test_a_choice_among_layers_is_never_guessed(tmp_path):
    with pytest.raises(pa.ImageError, match=r"which layer.*'diffuse', 'specular'"):
        pa.read_image(write(tmp_path / "a.exr", {"p": f"{rgb('diffuse.')} {rgb('specular.')}"}))
