"""This module implements `harness study`, which compares models on scenes and visualizations."""

import shutil
from collections.abc import Sequence

from harness.core.choices import PartName, ProtocolName
from harness.core.images import find_images
from harness.core.records import StoredPart
from harness.models.submission import Submission
from harness.pipeline.gallery import Example, example_of
from harness.pipeline.predicting import Predictor, RunOptions, predict_folder
from harness.pipeline.submitting import submit
from harness.readers.maps.sources import maps_in_folder
from harness.scoring.truth import Part
from harness.store.chosen_pairs import compare_parts
from harness.store.datasets import current_parts
from harness.store.deltas import DomainPair, PartPair
from harness.store.part_files import load_fixations
from harness.store.writing import Store
from harness.support.progress import note

EXAMPLES_PER_SET = 2


def run_study(
    store: Store, pairs: Sequence[PartPair], submissions: Sequence[Submission], options: RunOptions
) -> list[DomainPair]:
    """Score the models on both parts of each pair, and return the deltas of those models alone."""
    parts = list(dict.fromkeys(part for pair in pairs for part in pair))
    for submission in submissions:
        submit(store, submission, parts, options)
    models = [submission.name for submission in submissions]
    with store.database.read() as db:
        return [
            compare_parts(db, store.workspace, pair, ProtocolName.MIT, models) for pair in pairs
        ]


def study_examples(
    store: Store, pairs: Sequence[PartPair], submissions: Sequence[Submission], options: RunOptions
) -> list[Example]:
    """Return example maps for a few open images of each set whose pictures may be shown."""
    names = list(dict.fromkeys(part.dataset.name for pair in pairs for part in pair))
    with store.database.read() as db:
        open_parts = [part for part in current_parts(db, names) if part.name is PartName.OPEN]
    private = {part.dataset.source for part in open_parts if not part.dataset.show_pictures}
    for source in sorted(private):
        note(f"{source} gives no examples, since it lacks --show-pictures.")
    examples = []
    for part in open_parts:
        if part.dataset.show_pictures:
            examples += _examples(store, part, submissions, options)
    return examples


def _examples(
    store: Store, stored: StoredPart, submissions: Sequence[Submission], options: RunOptions
) -> list[Example]:
    """Run each model on the first images of an open part, and return their examples."""
    fixations = load_fixations(store.workspace, stored)[:EXAMPLES_PER_SET]
    part = Part(fixations, stored.dataset.sigma_px)
    files = find_images(store.workspace.stimuli(stored.stimuli_digest))
    folder = store.scratch / f"examples-{stored.id}"
    folder.mkdir()
    for image in part.images:
        shutil.copy(files[image.image], folder)
    sources = []
    for submission in submissions:
        out = folder / submission.name
        predict_folder(Predictor(submission, options), folder, out, stored.dataset.ppd)
        sources.append((maps_in_folder(out, find_images(folder)), submission.manifest.output))
    examples = []
    for image in part.images:
        maps = [(source.read(image.image), output) for source, output in sources]
        examples.append(example_of(part, image, files[image.image], maps))
    return examples
