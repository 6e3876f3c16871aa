"""This module reads a picture's text, with the models that RapidOCR's wheel carries."""

import os
import re
from collections.abc import Iterator
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from rapidocr import RapidOCR
from rapidocr.main import RapidOCRError
from texts import QUANTITY, Box, Text, X, Y, plain_punctuation

# ONNX Runtime reports its use to its maker, unless this is set before it is imported. RapidOCR
# imports it only on reading the first picture.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

MODELS = files("rapidocr") / "models"
MIN_SIDE_PX = 32  # The detector works on multiples of this size.
MIN_CONFIDENCE = 0.6
SETTINGS = {
    "Global.log_level": "error",
    # A model that is given by its path is never downloaded.
    "Det.model_path": str(MODELS / "PP-OCRv6_det_small.onnx"),
    "Rec.model_path": str(MODELS / "PP-OCRv6_rec_small.onnx"),
    "Global.use_vertical_padding": False,
    # The pictures are spread over the cores, which scales better than spreading each layer.
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    # Without this, the detector enlarges a narrow picture until its shorter side is 736 pixels.
    "Det.limit_type": "max",
    "Det.limit_side_len": 2000,
    # Most of a chart's texts are short. Padding each to the default 320 pixels triples the time.
    "Rec.rec_img_shape": [3, 48, 64],
}


class Reader:
    """A reader finds the texts in pictures. Several threads may use one at once."""

    def __init__(self) -> None:
        """Set up the engine, which loads its models when they are first needed."""
        self.engine = RapidOCR(params=SETTINGS)

    def read(self, picture: NDArray[np.uint8]) -> list[Text]:
        """Return the texts in an RGB picture."""
        if min(picture.shape[:2]) < MIN_SIDE_PX:
            return []
        try:
            crops, detected = self.engine.detect_and_crop(picture[..., ::-1].copy(), {})
        except RapidOCRError:  # This is how the engine says that there is no text.
            return []
        assert detected.boxes is not None
        readings = self._recognise(crops)
        texts: list[Text] = []
        for corners, crop, reading in zip(detected.boxes, crops, readings, strict=True):
            box = Box(*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
            height = float(min(crop.shape[:2]))
            is_tall = box.size(Y) > 1.3 * box.size(X)
            if is_tall:
                # It may run upwards or downwards, or be one upright digit.
                turned = [np.rot90(crop, turns).copy() for turns in (2, 3)]
                reading = max(reading, *self._recognise(turned))
            confidence, content = reading
            if confidence < MIN_CONFIDENCE or not re.search(r"[A-Za-z\d]", content):
                continue
            if is_tall:
                texts.append(Text(content, box, box.size(Y) if len(content) == 1 else height))
            else:
                texts += split_off_numbers(Text(content, box, height))
        return _without_icons(texts)

    def _recognise(self, crops: list[NDArray[np.uint8]]) -> list[tuple[float, str]]:
        """Return the confidence and the characters for each picture of one line."""
        result = self.engine.recognize_txt(crops)
        assert result.txts is not None
        return list(zip(result.scores, map(plain_punctuation, result.txts), strict=True))


def _without_icons(texts: list[Text]) -> list[Text]:
    """Leave out the large single characters, which are marks that happen to look like letters."""
    heights = [text.height for text in texts if len(text.content) > 1]
    limit = 1.4 * np.median(heights) if heights else np.inf
    return [text for text in texts if len(text.content) > 1 or text.height <= limit]


def split_off_numbers(line: Text) -> Iterator[Text]:
    """Yield the parts of a line in which the detector has joined ticks, or a label and its value.

    A sentence stays whole, and so does a range such as "10 - 20". The parts' boxes are estimated
    from their numbers of characters.
    """
    # A tick mark beside a number is read as a dash, and is left out.
    end = len(line.content.rstrip("- "))
    tokens = list(re.finditer(r"\S+", line.content[:end]))
    if tokens[0][0] == "-":
        del tokens[0]
    numbers = [token for token in tokens if QUANTITY.fullmatch(token[0])]
    others = [token for token in tokens if token not in numbers]
    if not others:
        spans = [token.span() for token in numbers]
    elif len(numbers) == 1 and len(others) <= 2 and numbers[0] in (tokens[0], tokens[-1]):
        is_value = re.search(r"[.%]", numbers[0][0])
        label = others[0].start(), others[-1].end()
        spans = [numbers[0].span(), label] if is_value else [(0, len(line.content))]
    else:
        spans = [(0, len(line.content))]
    character_px = line.box.size(X) / len(line.content)
    for start, end in spans:
        left, right = (line.box.left + character_px * index for index in (start, end))
        yield Text(line.content[start:end], line.box._replace(left=left, right=right), line.height)
