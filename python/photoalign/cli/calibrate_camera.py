"""photoalign calibrate-camera: make a gallery's records millimetres on a plane."""

import json
import re
from pathlib import Path
from typing import Annotated

import typer

from ..camera import Camera
from ..gallery import Gallery
from ..images.writing import format_to_write, write_drawing
from .console import Force, check_output, say
from .options import GalleryFile, files_in
lazy from ..drawing import draw_plane
lazy from ..gallery.loading import is_vacant


def calibrate_camera(
    gallery_file: GalleryFile,
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Pictures of a checkerboard, or folders. In the first it lies on the plane.",
            show_default=False,
        ),
    ] = None,
    inner_corners: Annotated[
        str, typer.Option(metavar="COLUMNSxROWS", help="9x6 for a board of 10 by 7 squares.")
    ] = "9x6",
    square_size: Annotated[
        float | None, typer.Option(metavar="MM", help="The side of a square.")
    ] = None,
    parameters: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.json",
            help="Instead of pictures: OpenCV's camera_matrix and distortion_coefficients, and the "
            "homography from undistorted pixels to millimetres.",
        ),
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Remove the camera.")] = False,
    out: Annotated[
        Path | None, typer.Option(help="Draw the plane's grid over the first picture here.")
    ] = None,
    force: Force = False,
) -> None:
    """Store a camera, so that positions, angles and defect sizes are measured on its plane.

    Checkerboards need the extra `camera`. The gallery file is made if need be.

    \b
    Example:
      photoalign calibrate-camera parts.gallery flat.png tilted --inner-corners 9x6 --square-size 5
    """
    if bool(files) + bool(parameters) + clear != 1:
        raise typer.BadParameter("give pictures of a checkerboard, or --parameters, or --clear")
    if bool(files) != (square_size is not None) or (out and not files):
        raise typer.BadParameter("pictures need --square-size, and it and --out need pictures")
    if not (counts := re.fullmatch(r"\s*(\d{1,4})\s*[xX,\u00d7]\s*(\d{1,4})\s*", inner_corners)):
        message = f"{inner_corners!r} is not two counts, such as 9x6"
        raise typer.BadParameter(message, param_hint="'--inner-corners'")
    gallery = Gallery() if is_vacant(gallery_file) and not clear else Gallery.load(gallery_file)
    images = files_in(files or [])
    if out:
        format_to_write(out)
        check_output(out, force, [gallery_file, *images])
    if square_size is not None:
        corners = int(counts[1]), int(counts[2])
        gallery.camera = Camera.from_checkerboards(images, corners, square_size)
    else:
        gallery.camera = _read_camera(parameters) if parameters else None
    gallery.save(gallery_file, merge=True)
    say(f"{gallery_file}: {describe_camera(gallery.camera)}")
    if out and gallery.camera:
        write_drawing(out, draw_plane(gallery.camera, images[0]))


def describe_camera(camera: Camera | None) -> str:
    if camera is None:
        return "no camera; positions are in pixels"
    description = "calibrated camera"
    if camera.image_size:
        description += " of {1}x{0} pixels".format(*camera.image_size)
    if camera.rms_error is not None:
        description += f", reprojection error {camera.rms_error:.3f} pixels"
    return f"{description}; positions are in millimetres"


def _read_camera(path: Path) -> Camera:
    try:
        return Camera.from_dict(json.loads(path.read_bytes()))
    except ValueError as error:
        raise ValueError(f"{path}: not a camera's parameters in JSON: {error}") from None
