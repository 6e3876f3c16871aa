"""This module generates images and fixations for the benchmarks that must need no data set."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from benchmarks.inputs import Files, write_table
from harness.core.fixations import Fixations, Shape
from harness.support.parallel import map_in_threads

OSIE_SHAPE = (600, 800)
PPD = 24
OBSERVERS = 15
FIXATIONS_PER_OBSERVER = 9
OBJECTS_PER_IMAGE = 6


def mixed_shapes(count: int) -> list[Shape]:
    """Return shapes that vary about as MIT1003's do: some 140 different ones in a thousand."""
    random = np.random.default_rng(0)
    shapes = []
    for _ in range(count):
        rare_side = np.clip(random.normal(760, 130), 405, 1024)
        short_side = int(random.choice([768, 683, 681, rare_side], p=[0.58, 0.15, 0.09, 0.18]))
        is_portrait = random.random() < 0.22
        shapes.append((1024, short_side) if is_portrait else (short_side, 1024))
    return shapes


def write_generated_set(shapes: Sequence[Shape], folder: Path) -> Files:
    """Write a JPEG image of each shape, and a table of simulated fixations on them."""
    (folder / "stimuli").mkdir(parents=True)

    def write_image(number: int) -> Fixations:
        random = np.random.default_rng(number)
        shape = shapes[number]
        objects = random.uniform(0.15, 0.85, (OBJECTS_PER_IMAGE, 2)) * shape[::-1]
        image = _texture(shape, random)
        draw = ImageDraw.Draw(image)
        for x, y in objects.tolist():
            colour = tuple(random.integers(0, 256, 3).tolist())
            circle = x, y, random.uniform(20, 70)
            draw.regular_polygon(circle, n_sides=int(random.integers(3, 9)), fill=colour)
        image.save(folder / "stimuli" / f"{number}.jpg", quality=85)

        observers = np.repeat(np.arange(OBSERVERS), FIXATIONS_PER_OBSERVER)
        points = random.normal(random.choice(objects, len(observers)), PPD)
        x, y = points.clip(0, np.subtract(shape[::-1], 1)).T
        return Fixations(str(number), shape, x, y, {"observer": observers})

    images = list(map_in_threads(write_image, range(len(shapes))))
    write_table(images, folder / "fixations.csv")
    return Files(folder, images, PPD)


def _texture(shape: Shape, random: np.random.Generator) -> Image.Image:
    """Return noise at several scales, which takes as long to decode as a photograph does."""
    texture = Image.new("RGB", (1, 1))
    for cell_px, weight in ((128, 1), (32, 0.3), (8, 0.15), (2, 0.1)):
        cells = random.integers(0, 256, (shape[0] // cell_px, shape[1] // cell_px, 3), np.uint8)
        noise = Image.fromarray(cells)
        texture = Image.blend(texture.resize(noise.size, Image.Resampling.BILINEAR), noise, weight)
    return texture.resize(shape[::-1], Image.Resampling.BILINEAR)
