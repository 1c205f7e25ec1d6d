"""The gallery: labels, their classes, and the path from images to matches."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import replace as with_changes
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from .._checking import as_lights, check_point, number, whole_number
from .._threads import thread_count
from .._types import Floats, Label, Point, Size
from .._wording import counted
from ..images import (
    ChannelOrder,
    ImageLike,
    Images,
    ImagesLike,
    Transfer,
    as_images,
    as_mask,
)
from ..images.sources import check_single
from ..matches import Match
from ..methods.geometry import get_geometry, store_origins
from ..methods.hints import Hints
from ..methods.local.samples import Looks
from ..methods.local.subject import is_surface
from ..methods.protocol import (
    MEGAPIXELS,
    DescriptorName,
    Entry,
    Kept,
    Method,
    PlacementMode,
    Template,
)
from ..tolerances import Tolerances
from .calibration import Calibration, fit_threshold, passing_confidences
from .contents import Contents, checked_label, checked_method
from .errors import StaleClassError
from .index import Index
from .packing import pack, unpack
lazy from ..camera import Camera
lazy from ..explanation import Explanation
lazy from ..inspection import ClassModel, InspectionCalibration, Verdict
lazy from ..methods.region import restrict_to_region
lazy from .database import reporting
lazy from .loading import Shelf, load
lazy from .origin import Origin
lazy from .saving import save


class Gallery:
    """Enrolled objects, to be recognised under any light.

    Parameters
    ----------
    method
        A name from `photoalign.methods.METHODS`, or a method with options.
    size
        (h, w) to work at. The default keeps the pictures' shape within the method's pixel budget.
    mask
        (h, w) at the pictures' resolution, True for the pixels that every class uses.
    placement
        How far to search for the object: "fixed" not at all, "near" over a small shift, turn and
        scale, "turn" also over every rotation, and "free" over a frame of any shape. Only "local"
        searches, and its default is "free": each wider search is made only if there is doubt.
    scale
        Probe pixels per taught pixel, as a number or (low, high). A fixed camera has 1. By default
        it is a quarter to four times, in pixels or as a share of the frame.
    megapixels
        What "local" keeps of a class's pictures, compressed, and so the detail that `inspect` sees:
        by default one picture at 2000x2000, or sixteen at 500x500. More do not lower that.
    descriptor
        How `inspect` describes an image's cells. "dinov2" is a larger and far slower network. It
        needs the extra of that name, downloads its model, and cannot be used from C.
    seed
        Fixes the random draws.
    threads
        The default is one per core. Answers do not depend on it.

    Examples
    --------
    >>> parts = [pa.synthetic.relief(seed=seed) for seed in range(3)]
    >>> gallery = pa.Gallery()
    >>> for number, part in enumerate(parts):
    ...     gallery.enroll(number, part.render(pa.synthetic.lights(7, max_angle=30)))
    >>> gallery.identify(parts[2].render([0.7, 0.0, 0.7]))[0].label
    2
    """

    def __init__(
        self,
        method: str | Method = "local",
        *,
        size: Size | None = None,
        mask: ImageLike | None = None,
        placement: PlacementMode | None = None,
        scale: float | tuple[float, float] | None = None,
        megapixels: float = MEGAPIXELS,
        descriptor: DescriptorName = "builtin",
        seed: int = 0,
        threads: int | None = None,
    ) -> None:
        method = checked_method(method)
        inside = None if mask is None else as_mask(mask)
        placement = method.placements[0] if placement is None else placement
        settings = method, size, inside, placement, seed, method.min_confidence
        contents = Contents(*settings, scale=scale, megapixels=megapixels, descriptor=descriptor)  # type: ignore[arg-type]
        self._hold(contents, threads)

    def _hold(self, contents: Contents, threads: int | None) -> None:
        self._contents = contents
        self._origins: list[Origin] = []  # one for each file that it was loaded from or saved to
        self._shelf: Shelf | None = None
        self._threads_asked, self._threads = threads, thread_count(threads)
        self._index: Index | None = None
        self._lock = threading.RLock()

    @property
    def method(self) -> Method:
        return self._contents.method

    @property
    def placement(self) -> PlacementMode:
        return self._contents.placement

    @property
    def scale(self) -> tuple[float, float] | None:
        """The least and most probe pixels per taught pixel, if they were given."""
        return self._contents.scale

    @property
    def megapixels(self) -> float:
        """What a class keeps of its pictures."""
        return self._contents.megapixels

    @property
    def descriptor(self) -> DescriptorName:
        return self._contents.descriptor

    @property
    def labels(self) -> list[Label]:
        """The labels, in enrolment order."""
        with self._lock:
            return list(self._contents.entries)

    @property
    def min_confidence(self) -> float:
        """The confidence from which a match is known. Set it, or let `calibrate` do so."""
        return self._contents.min_confidence

    @min_confidence.setter
    def min_confidence(self, value: float) -> None:
        self._contents.min_confidence = number(value, "min_confidence", 0, 1)

    @property
    def camera(self) -> Camera | None:
        """What maps this gallery's probes to millimetres. It is saved, and the commands use it."""
        return self._contents.camera

    @camera.setter
    def camera(self, value: Camera | None) -> None:
        if value is not None and not isinstance(value, Camera):
            raise ValueError(f"camera is a {type(value).__name__}; give a Camera, or None")
        self._contents.camera = value

    @property
    def identity(self) -> str | None:
        """The random id of the file that it was last loaded from or saved to, in hexadecimal."""
        return self._origins[-1].identity.hex() if self._origins else None

    @property
    def revision(self) -> str:
        """A digest that changes with any class, its threshold or tolerances, or the camera."""
        with self._lock:
            return self._contents.compute_revision()

    def __len__(self) -> int:
        return len(self._contents.entries)

    def __contains__(self, label: object) -> bool:
        return label in self._contents.entries

    def __repr__(self) -> str:
        classes = counted(len(self), "class", "classes")
        return f"<Gallery of {classes}, {self.method.name}, {self.placement}>"

    def enroll(
        self,
        label: Label,
        images: ImagesLike,
        *,
        lights: ArrayLike | None = None,
        mask: ImageLike | None = None,
        background: ImagesLike | None = None,
        ignore: ImageLike | None = None,
        region: tuple[float, float, float, float] | None = None,
        origin: Point | None = None,
        ambient: ImagesLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
        replace: bool = False,
    ) -> None:
        """Add an object.

        For "local" the pictures may have any size and turn, and show different pieces, sides or
        views; they are registered and grouped into `looks`. For the other methods only the light
        may change.

        Parameters
        ----------
        label
            A str or an int.
        images
            One picture or many.
        lights
            (n, 3) directions, for the methods that need them.
        mask
            (h, w) at the first picture's resolution, True where the object is. By default "local"
            goes by transparency, by a plain ground, or by what moves together.
        background
            Instead of a mask: pictures of the empty scene, from which the object is found.
        ignore
            (h, w) at the first picture's resolution, True for what `inspect` must let differ
            freely, such as a date code. It holds for that picture's look.
        region
            (left, top, right, bottom) in the first image's pixels: a box around the object, with
            `right` and `bottom` exclusive. A uniform background within the box is removed.
        origin
            (x, y) in the first image's pixels: the point whose `Match.position` is reported, such
            as a pick point. The default, and the origin of every other look, is the centroid.
        ambient
            A picture with the lights off, or one per image, to subtract.
        transfer
            "linear" or "srgb": how the values encode light, whatever their type and tags. By
            default tags decide. Without any, uint8 is sRGB to "local", and all else is linear.
        channel_order
            "bgr" if arrays have their channels in that order, as OpenCV's do. Files and PIL images
            define their own. This and `transfer` apply to `background` and `ambient` too.
        replace
            Allow a label that is enrolled already. It keeps its place.
        """
        label = checked_label(label)
        pictures = _some(self._check_images(images, "images", ambient, transfer, channel_order))
        empty = None
        if background is not None:
            dark = pictures.ambient if pictures.ambient and len(pictures.ambient) == 1 else None
            empty = self._check_images(background, "background", dark, transfer, channel_order)
        if ignore is not None:
            self._check_registering("ignore")
        if origin is not None:
            self._check_registering("origin")
            origin = check_point(origin, "origin")
        directions = _checked_lights(lights, pictures)
        hints = Hints(self._contents.mask, mask, empty, directions, ignore, origin=origin)
        if region is not None:
            hints = restrict_to_region(hints, pictures, region, self.method.registers)
        with self._lock:
            if label in self and not replace:
                raise ValueError(
                    f"label {label!r} is enrolled already; use extend() to add images, or pass "
                    "replace=True"
                )
            self._learn(label, pictures, hints, None)

    def extend(
        self,
        label: Label,
        images: ImagesLike,
        *,
        lights: ArrayLike | None = None,
        ambient: ImagesLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
        trusted: bool = False,
    ) -> None:
        """Add pictures to an enrolled object, on the terms of `enroll`.

        `trusted` says that they show good pieces, however odd. They are then never `outliers`, and
        `inspect` passes them and their like. A threshold from `calibrate_inspection` is reset to
        the default, since the scores change. Origins and tolerances are kept.
        """
        if trusted:
            self._check_registering("trusted")
        label = checked_label(label)
        pictures = _some(self._check_images(images, "images", ambient, transfer, channel_order))
        hints = Hints(
            self._contents.mask, lights=_checked_lights(lights, pictures), trusted=trusted
        )
        with self._lock:
            self._learn(label, pictures, hints, self._load_kept(label))

    def remove(self, label: Label) -> None:
        """Forget an object."""
        with self._lock:
            self._entry(label)
            del self._contents.entries[label]
            self._index = None
            if not self._contents.entries:
                self._contents.frame = None

    def looks(self, label: Label) -> list[list[int]]:
        """For each side, view or design of an object, the taught pictures that show it.

        Pictures are numbered as they were given, from `enroll` on through each `extend`.
        """
        return self._load_kept(label).members

    def get_origins(self, label: Label) -> list[Point]:
        """For each look, the (x, y) of the origin in the look's first image."""
        geometry = get_geometry(self._entry(label).template, self._contents.setup(1).frame)
        return [(x, y) for x, y in geometry.frames[:, :2].tolist()]

    def get_threshold(self, label: Label) -> float:
        """The inspection threshold as a multiple of the default: 1 until it is calibrated."""
        return Looks.of(self._load_kept(label)).threshold

    def get_tolerances(self, label: Label) -> Tolerances:
        """The limits that `set_tolerances` has set."""
        return Looks.of(self._load_kept(label)).tolerances

    def set_tolerances(
        self,
        label: Label,
        position: float | None = None,
        angle: float | None = None,
        scale: float | None = None,
    ) -> None:
        """Make `inspect` fail an object as "misplaced" if its pose exceeds one of these limits.

        They are measured from the pose in the look's first image. Each call replaces all three, and
        None is not checked.

        Parameters
        ----------
        label
            An enrolled class.
        position
            The distance that the origin may move, in pixels.
        angle
            The rotation in either direction, in degrees.
        scale
            The change of size, as a fraction: 0.05 allows a scale from 0.95 to 1.05.

        Examples
        --------
        >>> part = pa.synthetic.relief(seed=1)
        >>> gallery = pa.Gallery()
        >>> gallery.enroll("part", part.render(pa.synthetic.lights(7, max_angle=30)))
        >>> gallery.set_tolerances("part", angle=10)
        >>> gallery.inspect(np.rot90(part.render([0.3, 0.0, 0.9]), 2)).reason
        'misplaced'
        """
        self._check_registering("set_tolerances")
        tolerances = Tolerances(position, angle, scale)
        with self._lock:
            if self.is_surface(label) and tolerances != Tolerances():
                raise ValueError(
                    f"label {label!r} is inspected as a surface, which has no pose to limit; "
                    "enroll the part by a region or a mask"
                )
            if self.placement == "fixed" and tolerances != Tolerances():
                raise ValueError('placement is "fixed", so no pose is measured; use "free"')
            self._replace_settings(label, tolerances=tolerances)

    def is_surface(self, label: Label) -> bool:
        """Whether `inspect` treats a class as a surface, and not as an object with a pose.

        It does if there are six or more images, and over a quarter of them do not register: wood,
        fabric, a natural product or a kit of loose items. Only "local" has surfaces.
        """
        template = self._entry(label).template
        return self.method.registers and is_surface(template)

    def pictures(self, label: Label, look: int = 0) -> Floats:
        """The pictures that a class keeps of one look, reduced and aligned: (n, h, w) float32."""
        look = whole_number(look, "look", 0, len(self.looks(label)) - 1)
        return self._afresh(lambda: self.method.stack(self._entry(label), look)).images()

    def scores(
        self,
        images: ImagesLike,
        *,
        ambient: ImagesLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> Floats:
        """Score every class: (n, classes) float32 in the order of `labels`, higher being better.

        Each is the class's own score, so scores compare across probes and galleries.
        """
        probes = self._check_images(images, "images", ambient, transfer, channel_order)
        return self._afresh(lambda: self._snapshot().scores(probes))

    def identify(
        self,
        images: ImagesLike,
        *,
        ambient: ImagesLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
        prune: bool = True,
        strict: bool = False,
        precise: bool = False,
        on_error: Callable[[int, ValueError], object] | None = None,
    ) -> list[Match]:
        """Say which object each image shows, if any.

        Parameters
        ----------
        images
            One picture or many. Files are read in parallel, and never all held at once.
        ambient, transfer, channel_order
            As for `enroll`.
        prune
            Do not score in full the classes that a first scan rules out.
        strict
            Refuse a match that `inspect` fails: a damaged part, or a look-alike that was never
            enrolled.
        precise
            Refine each placement to a small fraction of a pixel, as `find` always does.
        on_error
            Called with the index and the error of each image that cannot be answered, which is
            then left out of the result. By default the first such error is raised.
        """
        probes = self._check_images(images, "images", ambient, transfer, channel_order)
        options = self._contents.min_confidence, prune, strict, precise, on_error
        return self._afresh(lambda: self._snapshot().identify(probes, *options))

    def find(
        self,
        image: ImageLike,
        labels: Label | Iterable[Label] | None = None,
        within: ImageLike | None = None,
        *,
        ambient: ImageLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> list[Match]:
        """Find every enrolled object in an image, each with its precise placement, surest first.

        Parameters
        ----------
        image
            One picture, of any size and shape.
        labels
            Return only these. The other classes still claim their own objects.
        within
            A mask of the picture's shape. Only objects whose `position` lies on it are returned.
        ambient, transfer, channel_order
            As for `enroll`.

        Examples
        --------
        >>> part = pa.synthetic.relief(seed=1).render([0.3, 0.0, 1.0])
        >>> table = np.full((300, 400), part.mean())
        >>> height, width = part.shape
        >>> table[20 : 20 + height, 30 : 30 + width] = part
        >>> table[150 : 150 + width, 250 : 250 + height] = np.rot90(part)
        >>> gallery = pa.Gallery(scale=1)
        >>> gallery.enroll("part", part)
        >>> sorted(round(match.placement.angle) for match in gallery.find(table))
        [0, 90]
        """
        probe = self._check_image(image, ambient, transfer, channel_order)
        inside = None if within is None else as_mask(within, name="within")
        wanted: list[Label] | None
        if isinstance(labels, Iterable) and not isinstance(labels, str):
            wanted = [checked_label(label) for label in labels]
        else:
            wanted = None if labels is None else [checked_label(labels)]
        options = self.min_confidence, wanted, inside
        return self._afresh(lambda: self._holding(*wanted or ()).find(probe, *options))

    def explain(
        self,
        image: ImageLike,
        label: Label | None = None,
        *,
        ambient: ImageLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> Explanation:
        """Show how one class, by default the nearest, accounts for each pixel of an image."""
        probe = self._check_image(image, ambient, transfer, channel_order)
        label = None if label is None else checked_label(label)
        return self._afresh(lambda: self._holding(label).explain(probe, self.min_confidence, label))

    def inspect(
        self,
        image: ImageLike,
        label: Label | None = None,
        *,
        match: Match | None = None,
        ambient: ImageLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> Verdict:
        """Say whether the piece in an image is as sound as those that were taught, under any light.

        Parameters
        ----------
        image
            One picture.
        label
            What should be there. By default any enrolled object may be.
        match
            One of the matches that `find` gave for this image: the piece to inspect.
        ambient, transfer, channel_order
            As for `enroll`.

        Examples
        --------
        >>> part = pa.synthetic.relief(seed=1)
        >>> gallery = pa.Gallery()
        >>> gallery.enroll("part", part.render(pa.synthetic.lights(7, max_angle=30)))
        >>> image = part.render([0.5, 0.0, 0.8])
        >>> gallery.inspect(image).passed
        True
        >>> image[30:38, 40:50] *= 0.3
        >>> verdict = gallery.inspect(image)
        >>> verdict.reason, verdict.regions[0].kind
        ('defect', 'dark')
        """
        probe = self._check_image(image, ambient, transfer, channel_order)
        label = None if label is None else checked_label(label)
        if match is not None and not isinstance(match, Match):
            raise ValueError(f"match is a {type(match).__name__}; give one of find's matches")
        return self._inspected(probe, label, match)[0]

    def outliers(self, label: Label) -> list[int]:
        """The taught pictures that are so unlike the rest that `inspect` does not learn from them.

        They are numbered as in `looks`. If one is good, `extend` with it again, as `trusted`.
        """
        return self._get_class_model(label).outliers

    def smallest_defect(self, label: Label) -> float:
        """The side, in taught pixels, of the smallest plain mark that the kept detail can show."""
        return self._get_class_model(label).smallest_defect

    def calibrate_inspection(
        self,
        label: Label,
        good: ImagesLike,
        faulty: ImagesLike | None = None,
        false_alarm_rate: float = 0.01,
        *,
        ambient: ImageLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> InspectionCalibration:
        """Set a label's threshold so that at most that share of the good pictures fail.

        `good` holds pictures that were not themselves taught. The class keeps the threshold until
        it is extended. `ambient`, `transfer` and `channel_order` are as for `enroll`.

        Raises ValueError, and stores nothing, if more than `false_alarm_rate` of the good images
        fail at any threshold: those that are unknown, unreadable or of another label.
        """
        rate = number(false_alarm_rate, "false_alarm_rate", 0, 1)
        self._check_registering("calibrate_inspection")
        label, encoding = checked_label(label), (ambient, transfer, channel_order)
        own = self._check_images(good, "good", *encoding)
        others = self._check_images([] if faulty is None else faulty, "faulty", *encoding)
        if not len(own):
            raise ValueError("good is empty; give at least one picture of a good piece")
        with self._lock:
            verdicts = self._inspected(own, label), self._inspected(others, label)
            calibration = InspectionCalibration.of(*verdicts, rate, self.get_threshold(label))
            self._replace_settings(label, threshold=calibration.threshold)
        return calibration

    def calibrate(
        self,
        known: ImagesLike | Mapping[Label, ImagesLike],
        strangers: ImagesLike,
        false_accept_rate: float = 0.01,
        *,
        ambient: ImageLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> Calibration:
        """Set `min_confidence` so that at most that share of the strangers' pictures get a name.

        `known` holds pictures of enrolled objects that were not themselves enrolled. As a mapping
        from label to pictures, it lets only right names count. `ambient`, `transfer` and
        `channel_order` are as for `enroll`.
        """
        rate = number(false_accept_rate, "false_accept_rate", 0, 1)
        identify = partial(
            self.identify, ambient=ambient, transfer=transfer, channel_order=channel_order
        )
        if isinstance(known, Mapping):
            groups = [(label, identify(images)) for label, images in known.items()]
            for label in known:
                self._entry(label)
            matches = [match for _, group in groups for match in group]
            own = passing_confidences(matches, [label for label, group in groups for _ in group])
        else:
            own = passing_confidences(identify(known))
        others = passing_confidences(identify(strangers))
        if not (len(own) and len(others)):
            raise ValueError("known and strangers each need at least one picture")
        calibration = fit_threshold(own, others, rate, self.method.min_confidence)
        self.min_confidence = calibration.min_confidence
        return calibration

    def save(
        self, path: str | os.PathLike[str], *, merge: bool = False, overwrite: bool = False
    ) -> None:
        """Write the gallery to a file, atomically. The file holds reduced copies of the pictures.

        Saving to a file that it was loaded from or saved to writes only what has changed, and
        keeps what other programs have done there meanwhile. A gallery whose labels this one all
        has is replaced. Any other file that is not empty raises `GalleryFileError`.

        Parameters
        ----------
        merge
            Add this gallery's classes to those of the file.
        overwrite
            Make the file hold this gallery alone, whatever it held before.
        """
        with self._lock:
            options = {"merge": merge, "overwrite": overwrite}
            self._afresh(lambda: save(self._contents, Path(path), self._origins, **options))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        placement: PlacementMode | None = None,
        threads: int | None = None,
    ) -> Gallery:
        """Open a saved gallery, with another `placement` if that is given."""
        contents, origin, shelf = load(Path(path))
        gallery = cls.__new__(cls)
        gallery._hold(with_changes(contents, placement=placement or contents.placement), threads)
        gallery._origins, gallery._shelf = [origin], shelf
        if contents.entries:
            with reporting(Path(path)):
                gallery._afresh(gallery._snapshot)
        return gallery

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            entries = self._contents.entries.items()
            classes = self._afresh(
                lambda: {label: (pack(e.template), e.kept(), e.token) for label, e in entries}
            )
            settings, origins = with_changes(self._contents, entries={}), deepcopy(self._origins)
        threads = self._threads_asked
        return {"settings": settings, "classes": classes, "threads": threads, "origins": origins}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._hold(state["settings"], state["threads"])
        self._origins = state["origins"]
        for label, (packed, kept, token) in state["classes"].items():
            template: Template = unpack(packed)
            if not self.method.is_current(template, setup := self._contents.setup(1)):
                template = self.method.fit(kept, setup)
            self._contents.entries[label] = Entry(template, kept.itself, token)

    def _check_images(
        self,
        images: ImagesLike,
        name: str,
        ambient: ImagesLike | None,
        transfer: Transfer | None,
        channel_order: ChannelOrder,
    ) -> Images:
        """Every image enters here. The methods other than "local" assume a linear sensor."""
        return as_images(
            images,
            name,
            ambient=ambient,
            transfer=transfer,
            channel_order=channel_order,
            assumes_srgb=self._contents.method.registers,
        )

    def _check_image(
        self,
        image: ImageLike,
        ambient: ImageLike | None = None,
        transfer: Transfer | None = None,
        channel_order: ChannelOrder = "rgb",
    ) -> Images:
        checked = self._check_images(image, "image", ambient, transfer, channel_order)
        return check_single(checked, image)

    def _with_only(self, labels: Iterable[Label]) -> Gallery:
        """A gallery that shares some of this one's classes, to be asked and thrown away."""
        other, kept = Gallery.__new__(Gallery), {label: self._entry(label) for label in labels}
        other._hold(with_changes(self._contents, entries=kept), self._threads_asked)
        other._shelf = self._shelf
        return other

    def _afresh[T](self, ask: Callable[[], T]) -> T:
        """Wrap whatever may fetch pictures: it is asked again if a class has left the file."""
        while True:
            try:
                return ask()
            except StaleClassError as stale:
                assert self._shelf is not None
                with self._lock:
                    self._index = None
                    self._shelf.catch_up(self._contents, self._origins, stale.token)

    def _learn(self, label: Label, pictures: Images, hints: Hints, earlier: Kept | None) -> None:
        contents = self._contents
        setup = contents.setup(self._threads, None if contents.frame else pictures.size())
        if earlier is not None and self.method.registers:  # older formats store no origins
            earlier = store_origins(Looks.of(earlier), self._entry(label).template)
        kept = self.method.learn(pictures, hints, setup, earlier)
        try:
            template = self.method.fit(kept, setup)
        except ValueError as error:
            raise ValueError(f"cannot enrol {label!r}: {error}") from None
        if isinstance(kept, Looks):
            kept = store_origins(kept, template)
        contents.entries[label] = Entry(template, kept.itself)
        contents.frame, self._index = setup.frame, None

    def _load_kept(self, label: Label) -> Kept:
        return self._afresh(lambda: self._entry(label).kept())

    def _replace_settings(self, label: Label, **changes: Any) -> None:
        """Replace fields of a class's `Looks` on which its template does not depend."""
        looks = with_changes(Looks.of(self._load_kept(label)), **changes)
        entry = Entry(self._entry(label).template, looks.itself)
        self._contents.entries[checked_label(label)], self._index = entry, None

    def _snapshot(self) -> Index:
        if index := self._index:
            return index
        with self._lock:
            if self._index is None:
                setup = self._contents.setup(self._threads)
                if not self._contents.entries:
                    raise ValueError("the gallery is empty; enrol an object first")
                self._index = Index.of(self._contents.entries, self.method, setup)
            return self._index

    def _holding(self, *labels: Label | None) -> Index:
        """The gallery at one moment, at which it has those labels."""
        with self._lock:
            index = self._snapshot()
            for label in labels:
                if label is not None:
                    self._entry(label)
        return index

    def _inspected(
        self, probes: Images, label: Label | None, match: Match | None = None
    ) -> list[Verdict]:
        def ask() -> list[Verdict]:
            index = self._holding(label, match.candidates[0][0] if match else None)
            return index.inspect(probes, self.min_confidence, label, match)

        return self._afresh(ask)

    def _get_class_model(self, label: Label) -> ClassModel:
        label = checked_label(label)
        return self._afresh(lambda: self._holding(label).get_class_model(label))

    def _check_registering(self, name: str) -> None:
        if not self.method.registers:
            raise ValueError(f"{name} needs the method 'local'")

    def _entry(self, label: Label) -> Entry:
        if checked_label(label) not in self:
            raise ValueError(f"label {label!r} is not enrolled")
        return self._contents.entries[label]


def _some(pictures: Images) -> Images:
    if not len(pictures):
        raise ValueError("images is empty; give at least one picture of the object")
    return pictures


def _checked_lights(lights: ArrayLike | None, pictures: Images) -> Floats | None:
    return None if lights is None else as_lights(lights, len(pictures))
