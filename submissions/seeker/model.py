"""Seeker predicts where people look to answer a question. docs/seeker.md is its model card."""

import json
from pathlib import Path

import cv2
import numpy as np
from cues import draw_cues
from fovea import Fovea
from numpy.typing import NDArray
from ocr import Reader
from readout import Readout, readout_inputs


class Model:
    """This model finds the places that a question points to, and adds them to Fovea's density."""

    thread_safe = True

    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        """Load Fovea and the readout. The OCR's networks are loaded for the first question."""
        cv2.setNumThreads(1)
        self.ppd = ppd
        self.fovea = Fovea(device, assets, ppd)
        self.reader = Reader()
        self.readout = Readout(**json.loads((assets / "readout.json").read_text()))

    def predict_questions(
        self, image: NDArray[np.uint8], questions: list[str]
    ) -> list[NDArray[np.float32]]:
        """Return a log density for each question about an RGB image. An empty one gets Fovea's."""
        free_viewing = self.fovea.predict_batch([image])[0]
        asked = [question for question in questions if question.strip()]
        if not asked:
            return [free_viewing] * len(questions)
        canvas, cues = draw_cues(image, asked, self.reader)
        inputs = readout_inputs(canvas.density(free_viewing), cues, list(self.readout.weights))
        cells_per_degree = self.ppd * canvas.cells_per_pixel(image)
        log_densities = self.readout.density(inputs, cells_per_degree).log().numpy()
        answers = dict(zip(asked, log_densities, strict=True))
        return [answers.get(question, free_viewing) for question in questions]
