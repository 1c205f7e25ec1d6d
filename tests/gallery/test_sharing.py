"""Several programs and one file."""

import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import photoalign as pa
from photoalign import embedding
from scenes import SIZE, enrolment, gallery_of, part, probes


def enrol_elsewhere(path, label, seed=5):
    other = pa.Gallery.load(path)
    other.enroll(label, enrolment(part(seed)), replace=True)
    other.save(path)


def remove_elsewhere(path, label):
    other = pa.Gallery.load(path)
    other.remove(label)
    other.save(path)


def test_changes_by_two_programs_are_both_kept(path, reading):
    first, second = pa.Gallery.load(path, placement="turn"), pa.Gallery.load(path)
    first.enroll("first", enrolment(part(5)))
    first.enroll(0, enrolment(part(7)), replace=True)
    first.min_confidence = 0.6
    second.enroll("second", enrolment(part(6)))
    second.remove(1)
    first.save(path)
    second.save(path)
    both = pa.Gallery.load(path)
    assert both.labels == [0, 2, "first", "second"]
    assert (both.min_confidence, both.placement) == (0.6, "turn")
    assert both.identify(probes(part(7)))[0].label == 0


def test_two_objects_under_one_new_label_are_a_conflict(path):
    first, second = pa.Gallery.load(path), pa.Gallery.load(path)
    for seed, gallery in enumerate([first, second], 5):
        gallery.enroll(f"own {seed}", enrolment(part(seed + 2)))
        gallery.enroll("same", enrolment(part(seed)))
    first.save(path)
    with pytest.raises(pa.GalleryFileError, match="has enrolled 'same' meanwhile"):
        second.save(path)
    assert pa.Gallery.load(path).labels == first.labels


@pytest.mark.parametrize("detour", ["backup", "pickle", "rename"])
def test_a_file_is_still_known_after_a_detour(path, reading, detour):
    gallery = pa.Gallery.load(path)
    if detour == "backup":
        gallery.save(path.with_name("backup"))
    elif detour == "pickle":
        gallery = pickle.loads(pickle.dumps(gallery))
    else:
        path = path.rename(path.with_name("renamed"))
    enrol_elsewhere(path, "theirs")
    remove_elsewhere(path, 1)
    gallery.enroll("ours", enrolment(part(6)))
    for _ in range(2):
        gallery.save(path)
        assert pa.Gallery.load(path).labels == [0, 2, "theirs", "ours"]


def test_a_copy_of_a_file_is_another_file(path):
    gallery, copy = pa.Gallery.load(path), shutil.copy(path, path.with_name("copy"))
    gallery.enroll("new", enrolment(part(5)))
    gallery.save(copy)
    gallery.save(path)
    assert pa.Gallery.load(path).labels == pa.Gallery.load(copy).labels == [0, 1, 2, "new"]


def test_a_gallery_that_was_built_again_is_not_undone_by_an_old_reader(path, reading):
    old, rebuilt = pa.Gallery.load(path), gallery_of(3)
    rebuilt.extend(1, probes(part(1)))
    rebuilt.save(path)
    old.enroll("new", enrolment(part(5)))
    old.save(path)
    assert "new" in (both := pa.Gallery.load(path)) and len(both.pictures(1)) == 11


def test_a_removal_spares_what_another_program_has_since_enrolled(path):
    gallery = pa.Gallery.load(path)
    gallery.remove(1)
    enrol_elsewhere(path, 1)
    with pytest.warns(UserWarning, match="has changed 1 meanwhile") as caught:
        gallery.save(path)
    assert 1 in pa.Gallery.load(path) and caught[0].filename == __file__


def merged_into_another(gallery, path):
    pa.Gallery().save(other := path.with_name("other"))
    gallery.save(other, merge=True)


STRANGER = np.random.default_rng(0).random(SIZE)
FETCHING = {
    "identify": lambda g, path: g.identify(iter([STRANGER]), on_error=pytest.fail),
    "strict": lambda g, path: g.identify(probes(part(1)), strict=True),
    "explain": lambda g, path: g.explain(probes(part(1))[0]),
    "pickle": lambda g, path: pickle.dumps(g),
    "backup": lambda g, path: g.save(path.with_name("backup")),
    "merge": merged_into_another,
    "overwrite": lambda g, path: g.save(path, overwrite=True),
    "C": lambda g, path: embedding._freeze(g, False),
}


@pytest.mark.parametrize("use", FETCHING)
def test_a_class_replaced_in_a_large_file_is_taken_up(path, large, use):
    gallery = pa.Gallery.load(path)
    gallery.enroll("unsaved", enrolment(part(6)))
    enrol_elsewhere(path, 1)
    FETCHING[use](gallery, path)
    assert gallery.labels == [0, 1, 2, "unsaved"]
    assert gallery.identify(probes(part(5)))[0].label == 1
    gallery.extend(1, probes(part(5)))
    gallery.save(path)
    assert len(pa.Gallery.load(path).pictures(1)) == 11 and "unsaved" in pa.Gallery.load(path)


@pytest.mark.parametrize("use", FETCHING)
def test_a_class_removed_from_a_large_file_drops_out_with_a_warning(path, large, use):
    gallery = pa.Gallery.load(path)
    gallery.enroll("unsaved", enrolment(part(6)))
    remove_elsewhere(path, 1)
    with pytest.warns(UserWarning, match="has removed 1") as caught:
        FETCHING[use](gallery, path)
    assert [warning.filename for warning in caught] == [__file__] or use == "C"
    gallery.save(path)
    assert gallery.labels == pa.Gallery.load(path).labels == [0, 2, "unsaved"]


def test_extending_a_replaced_class_builds_on_the_new_one(path, large):
    gallery, other = pa.Gallery.load(path), pa.Gallery.load(path)
    for each in other, gallery:
        each.extend(1, probes(part(1))[:2])
        each.save(path)
    assert len(pa.Gallery.load(path).pictures(1)) == 11


def test_threads_that_meet_a_replaced_class_all_get_answers(path, large):
    gallery = pa.Gallery.load(path)
    enrol_elsewhere(path, 1)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda image: gallery.explain(image, 1).match.label, probes(part(5)))
    assert list(found) == [1] * 4


def test_classes_of_other_settings_are_never_taken_up(path, large):
    gallery = pa.Gallery.load(path)
    gallery.enroll("unsaved", enrolment(part(6)))
    gallery_of(3, "ransac").save(path)
    with pytest.warns(UserWarning, match="has removed 0, 1, 2"):
        gallery.save(path.with_name("rescued"))
    assert pa.Gallery.load(path.with_name("rescued")).labels == ["unsaved"]


@pytest.mark.parametrize("fate", ["deleted", "moved aside"])
def test_a_large_gallery_outlives_its_files_name(path, large, fate):
    gallery = pa.Gallery.load(path)
    path.unlink() if fate == "deleted" else path.rename(path.with_name("old"))
    gallery.save(path)
    assert pa.Gallery.load(path).labels == [0, 1, 2] and len(gallery.pictures(2)) == 7
