"""This module writes the private files of one part: its fixations, their details and its bars."""

from collections.abc import Sequence

from harness.core.bars import Bar
from harness.core.fixations import Fixations
from harness.core.questions import askers_of, grouped_by_picture, questions_of, scored_images
from harness.core.records import PartContent
from harness.store import details, history, part_files
from harness.store.history import Listing
from harness.store.writing import Store
from harness.support.digests import digest
from harness.support.files import move_into_place


def store_part(
    store: Store,
    listing: Listing,
    stimuli_digest: str,
    fixations: Sequence[Fixations],
    bars: Sequence[Bar],
    by_question: bool,
) -> PartContent:
    """Store the fixations and bars of the listed images, and return the part's digests and counts.

    The pictures must be in the workspace already, under `stimuli_digest`. The listing goes into
    the history for good, so call this only once nothing can refuse the part any more.
    """
    workspace = store.workspace
    draft = store.scratch / "draft"
    names = {image.name for image in listing.images}
    images = [image for image in fixations if image.image in names]

    fixations_digest = part_files.fixations_digest(images)
    part_files.save_fixations(images, draft)
    move_into_place(draft, workspace.fixations(fixations_digest))

    details_digest = None
    if arrays := details.pack_details(images):
        details_digest = details.details_digest(arrays)
        details.write_details(arrays, draft)
        move_into_place(draft, workspace.details(fixations_digest, details_digest))

    scored = scored_images(images, by_question)
    questions = questions_of(scored)
    items_on = grouped_by_picture(scored)
    own_bars = [bar for bar in bars if askers_of(bar, items_on.get(bar.image, []))]
    landmarks_digest = None
    if own_bars:
        text = part_files.landmarks_text(own_bars)
        landmarks_digest = digest(text)
        draft.write_text(text)
        move_into_place(draft, workspace.landmarks(landmarks_digest))

    observers: set[str] = set()
    for image in images:
        if image.observer is not None:
            observers.update(image.observer.tolist())
    return PartContent(
        name=listing.part,
        stimuli_digest=stimuli_digest,
        fixations_digest=fixations_digest,
        details_digest=details_digest,
        landmarks_digest=landmarks_digest,
        questions_digest=digest(questions) if questions else None,
        questions=len(questions),
        images=len(images),
        fixations=sum(map(len, images)),
        observers=len(observers),
        bars=len(own_bars),
        listing_digest=history.add_listing(workspace, listing),
    )
