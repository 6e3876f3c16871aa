"""This module splits a picture's fixations by the question that the viewers were answering.

Each pair of a picture and a question is an item. A set that is scored by question has a score for
each item, and a model that reads questions makes a map for each.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.bars import Bar
from harness.core.fixations import Fixations, Question
from harness.core.spelling import spelling_key
from harness.support.errors import HarnessError

QUESTIONS_FILE = "questions.json"
MAX_QUESTION_LENGTH = 2000

Questions = Mapping[str, Question]
"""The questions that a model is asked, each under the name that its map is to have."""


def spellings_of(image: Fixations) -> dict[str, list[str]]:
    """Return the spellings of each question on an image, by its key, both in alphabetical order."""
    spellings = defaultdict(list)
    for text in sorted(set(map(str, image.details.get("question", []))) - {""}):
        spellings[spelling_key(text)].append(text)
    return dict(sorted(spellings.items()))


def made_for(image: Fixations, spellings: Sequence[str]) -> Fixations:
    """Return the image's fixations whose question has one of these spellings."""
    return image.where(np.isin(image.details["question"], spellings))


def split_by_question(images: Sequence[Fixations]) -> list[Fixations]:
    """Return an item for each question of each image. Every fixation must have a question.

    A picture's questions are numbered in alphabetical order: `chart_q1`, `chart_q2` and so on.
    """
    items = []
    for image in images:
        for number, spellings in enumerate(spellings_of(image).values(), 1):
            text = spellings[0]
            if len(text) > MAX_QUESTION_LENGTH:
                raise HarnessError(
                    f"A question on {image.image} has {len(text):,} characters, and the limit is "
                    f"{MAX_QUESTION_LENGTH:,}. Check which column was read as the question."
                )
            name = f"{image.image}_q{number}"
            question = Question(image.image, text)
            items.append(replace(made_for(image, spellings), image=name, question=question))
    return items


def questions_of(items: Sequence[Fixations]) -> Questions:
    """Return the question of each item by its name. It is empty if they are whole images."""
    return {item.image: item.question for item in items if item.question}


def scored_images(images: Sequence[Fixations], by_question: bool) -> list[Fixations]:
    """Return what gets a score of its own: each item of a set by question, or else each image."""
    return split_by_question(images) if by_question else list(images)


def grouped_by_picture(images: Sequence[Fixations]) -> dict[str, list[Fixations]]:
    """Return each picture's items by its name. A whole image is its picture's only item."""
    groups: dict[str, list[Fixations]] = {}
    for image in images:
        groups.setdefault(image.picture, []).append(image)
    return groups


def askers_of(bar: Bar, items: Sequence[Fixations]) -> list[Fixations]:
    """Return those of a picture's items whose viewers were asked to read one of its bars.

    That is the item whose question the landmarks name. If they name none, it is each item whose
    fixations name the bar, or else the picture's only item. A whole image has all of its bars.
    """
    if any(item.question is None for item in items):
        return list(items)
    if bar.question:
        key = spelling_key(bar.question)
        return [item for item in items if item.question and spelling_key(item.question.text) == key]
    if any(any(item.details.get("bar", [])) for item in items):
        return [item for item in items if bar.name in item.details["bar"]]
    return list(items) if len(items) == 1 else []


def write_questions(questions: Questions, files: Mapping[str, Path], folder: Path) -> None:
    """Write the file that tells a model its questions. `files` has each picture's image file."""
    records = [
        {"image": files[picture].name, "question": text, "map": name}
        for name, (picture, text) in questions.items()
    ]
    (folder / QUESTIONS_FILE).write_text(json.dumps(records, indent=2) + "\n")
