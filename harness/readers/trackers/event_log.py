"""Works out, from a tracker's log of events and messages, which image each fixation was made on.

A log is a series of trials. An image is shown from its message until the next image, a message
that ends it, or the end of the recording. If only a variable of the trial names the image, it is
shown for the whole trial.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from harness.readers.delimited import heading_key
from harness.readers.trackers.messages import (
    ImageMessage,
    Placement,
    is_image_file,
    marks_offset,
    marks_onset,
)
from harness.readers.trackers.parsed_rows import ParsedRows
from harness.readers.trackers.tracker_format import (
    FILE_NAME,
    FOLDER_NAME,
    NOT_HEADINGS,
    FileRequest,
    file_name,
)
from harness.support.errors import HarnessError, some_of

SAME_FRAME_MS = 10
"""Messages that lie this close together describe the same screen."""
LATE_MS = 250
"""An image that is named this shortly before a trial's recording ends was shown earlier."""

_DEFAULT_VARIABLES = {"condition": ("condition", "cond"), "question": ("question",)}
_ROLES_OF_EVENTS = ("image", "x", "y", "index", "onset_ms", "duration_ms")


class EyeFixation(NamedTuple):
    """One eye's fixation. Its position is text, which is empty if it is unknown."""

    line: int
    eye: str
    start_ms: float
    duration_ms: float
    x: str
    y: str


@dataclass
class Trial:
    """What a log says about one trial. All times are on the tracker's clock."""

    start_ms: float
    end_ms: float = math.inf
    recordings: list[tuple[float, float]] = field(default_factory=list)
    """The start and end of each period of the trial in which gaze was recorded."""
    images: list[ImageMessage] = field(default_factory=list)
    onsets_ms: list[float] = field(default_factory=list)
    offsets_ms: list[float] = field(default_factory=list)
    redraws_ms: list[float] = field(default_factory=list)
    """The times at which the screen changed, to anything."""
    variables: dict[str, str] = field(default_factory=dict)

    def is_late(self, message: ImageMessage) -> bool:
        """Return whether a message was sent when the trial's recording was as good as over."""
        if not self.recordings:
            return False
        start_ms, end_ms = self.recordings[-1]
        return message.time_ms > max(end_ms - LATE_MS, (start_ms + end_ms) / 2)


class Showing(NamedTuple):
    """One appearance of an image, with the cells that all its fixations share."""

    number: int
    image: str
    start_ms: float
    end_ms: float
    placement: Placement | None
    cells: Mapping[str, str]


class EventLog:
    """Finds the showings in the trials of one file, and collects their fixations in `rows`."""

    def __init__(self, request: FileRequest) -> None:
        self.rows = ParsedRows(request.path)
        self.images = request.images
        self._path = request.path
        self._named_roles = request.user_headings.keys()
        self._headings = {
            role: heading
            for role, heading in request.user_headings.items()
            if heading not in NOT_HEADINGS
        }
        names = {FILE_NAME: file_name(self._path), FOLDER_NAME: self._path.absolute().parent.name}
        self._image_of_file = names.get(request.user_headings.get("image", ""))

    def note(self, trial: Trial, time_ms: float, message: str) -> None:
        """Add what a plain message says about the image to its trial."""
        name = self.images.file_named_in(message)
        if marks_offset(message, name):
            trial.offsets_ms.append(time_ms)
        elif name:
            trial.images.append(ImageMessage(time_ms, name))
        if user_message := self._headings.get("onset_ms"):
            is_onset = heading_key(message).startswith(heading_key(user_message))
        else:
            is_onset = marks_onset(message)
        if is_onset:
            trial.onsets_ms.append(time_ms)

    def showings(self, trials: Sequence[Trial]) -> list[list[Showing]]:
        """Return the showings of each trial, or raise if the log does not say what was shown."""
        if "onset_ms" in self._headings and not any(trial.onsets_ms for trial in trials):
            start = self._headings["onset_ms"]
            raise HarnessError(f"{self._path} has no message that starts with {start!r}.")
        names = self._image_of_each_trial(trials)
        variables = self._variable_of_each_role(trials)
        showings: list[list[Showing]] = []
        count = 0
        for trial, name in zip(trials, names, strict=True):
            cells = {role: trial.variables.get(key, "") for role, key in variables.items()}
            periods = self._whole_trial(trial, name) if name else self._periods(trial)
            showings.append([])
            for message, end_ms in periods if name != "" else []:
                count += 1
                showing = Showing(
                    number=count,
                    image=message.name,
                    start_ms=message.time_ms,
                    end_ms=end_ms,
                    placement=message.placement,
                    cells=cells,
                )
                showings[-1].append(showing)
        return showings

    def add(self, fixations: Iterable[EyeFixation], showings: Sequence[Showing]) -> None:
        """Add each fixation to its showing, or count it as dropped if it overlaps none.

        A fixation that was under way when an image appeared is that image's first, unless it began
        on another image of the study. It counts from the appearance, as if it had begun then.
        """
        showings = sorted(showings, key=lambda showing: showing.start_ms)
        starts = [showing.start_ms for showing in showings]
        observer = file_name(self._path)
        for fixation in sorted(fixations, key=lambda fixation: fixation.start_ms):
            end_ms = fixation.start_ms + fixation.duration_ms
            first = max(bisect_right(starts, fixation.start_ms) - 1, 0)
            overlapping = [
                showing
                for showing in showings[first : bisect_right(starts, end_ms)]
                if fixation.start_ms < showing.end_ms and showing.start_ms < end_ms
            ]
            if not overlapping:
                self.rows.dropped["while no image was shown"] += 1
                continue
            on_study_images = (each for each in overlapping if self.images.match(each.image))
            showing = next(on_study_images, overlapping[0])
            start_ms = max(fixation.start_ms, showing.start_ms)
            row = {
                "observer": observer,
                "image": showing.image,
                "showing": str(showing.number),
                "eye": fixation.eye,
                "x": fixation.x,
                "y": fixation.y,
                "onset_ms": f"{start_ms - showing.start_ms:.3f}",
                "duration_ms": f"{end_ms - start_ms:.3f}",
            }
            self.rows.add(fixation.line, {**row, **showing.cells})

    def _image_of_each_trial(self, trials: Sequence[Trial]) -> list[str | None]:
        """Return each trial's image, which is "" if it has none and None if its messages say."""
        heading = self._headings.get("image")
        announced = {message.name for trial in trials for message in trial.images}
        matched = {self.images.match(name) for name in announced} - {None}
        by_messages: list[str | None] = [None] * len(trials)
        if self._image_of_file:
            if self.images.match(self._image_of_file) not in matched:
                return [self._image_of_file] * len(trials)
            for trial in trials:
                self._end_at_other_images(trial, self._image_of_file)
            return by_messages
        if heading:
            variable = self._variable(trials, heading)
            return [trial.variables.get(variable, "") for trial in trials]
        if matched:
            return by_messages
        variables = _variables_where(trials, self.images.is_named_by)
        # Names that match no file are passed on, so that the user is told which they are.
        if not variables and announced:
            return by_messages
        variables = variables or _variables_where(trials, is_image_file)
        if not variables:
            raise HarnessError(
                f"{self._path} has fixations, but no message or variable in it names an image. "
                "Name the variable that does with --columns image=VARIABLE, or add "
                f"--columns image={FILE_NAME} if the file's name does."
            )
        return [self._only_image(trial, variables) for trial in trials]

    def _end_at_other_images(self, trial: Trial, name: str) -> None:
        """Turn a trial's messages about any image but this one into the end of its showing."""
        image = self.images.match(name)
        others = [message for message in trial.images if self.images.match(message.name) != image]
        trial.offsets_ms += [message.time_ms for message in others]
        trial.images = [message for message in trial.images if message not in others]

    def _only_image(self, trial: Trial, variables: Sequence[str]) -> str:
        values = [value for key in variables if (value := trial.variables.get(key))]
        names = {self.images.match(value): value for value in values}
        if len(names.keys() - {None}) > 1:
            raise HarnessError(
                f"In {self._path}, several variables of one trial name an image: "
                f"{some_of(variables)}. Say which was shown with --columns image=VARIABLE."
            )
        return next((names[image] for image in names if image), names.get(None, ""))

    def _variable_of_each_role(self, trials: Sequence[Trial]) -> dict[str, str]:
        names = {heading_key(name): name for trial in trials for name in trial.variables}
        variables = {}
        for role, keys in _DEFAULT_VARIABLES.items():
            present = [names[key] for key in keys if key in names]
            if present and role not in self._named_roles:
                variables[role] = present[0]
        for role, heading in self._headings.items():
            if role not in _ROLES_OF_EVENTS:
                variables[role] = self._variable(trials, heading)
        return variables

    def _variable(self, trials: Sequence[Trial], heading: str) -> str:
        """Return the variable that the user means by a heading, or raise if there is none."""
        names = {heading_key(name): name for trial in trials for name in trial.variables}
        if heading_key(heading) not in names:
            known = f"Its variables are {some_of(names.values(), 20)}." if names else "It has none."
            raise HarnessError(f"{self._path} has no variable {heading}. {known}")
        return names[heading_key(heading)]

    def _whole_trial(self, trial: Trial, name: str) -> list[tuple[ImageMessage, float]]:
        """Return the one period of a trial whose image is known, timed by any message about it."""
        image = self.images.match(name)
        for message, end_ms in self._periods(trial) if image else []:
            if self.images.match(message.name) == image:
                return [(message, end_ms)]
        return _timed(trial, ImageMessage(trial.start_ms, name), trial.end_ms)

    def _periods(self, trial: Trial) -> list[tuple[ImageMessage, float]]:
        """Return each image that a trial's messages name, timed at its onset, with its end."""
        timely = [message for message in trial.images if not trial.is_late(message)]
        late = [message for message in trial.images if trial.is_late(message)]
        if not any(self.images.match(message.name) for message in timely):
            # Some experiments name the image only afterwards, for the tracker's viewing software.
            timely += [message._replace(time_ms=trial.start_ms) for message in late]
        messages = self._one_for_each_screen(trial, sorted(timely, key=lambda each: each.time_ms))
        placements = {self.images.match(message.name): message.placement for message in late}
        periods = []
        for message, following in pairwise([*messages, ImageMessage(trial.end_ms, "")]):
            placement = message.placement or placements.get(self.images.match(message.name))
            periods += _timed(trial, message._replace(placement=placement), following.time_ms)
        return periods

    def _one_for_each_screen(
        self, trial: Trial, messages: Sequence[ImageMessage]
    ) -> list[ImageMessage]:
        """Join the messages that repeat an image, and drop those that only decorate one."""
        kept = list(messages[:1])
        for message in messages[1:]:
            last = kept[-1]
            image, last_image = self.images.match(message.name), self.images.match(last.name)
            settled_ms = last.time_ms + SAME_FRAME_MS
            has_gone = any(settled_ms < time <= message.time_ms for time in trial.offsets_ms)
            if image and image == last_image and not has_gone:
                # A message before the recording only announces the image.
                is_announced = trial.recordings and last.time_ms < trial.recordings[0][0]
                timed = message if is_announced else last
                kept[-1] = timed._replace(placement=message.placement or last.placement)
            elif message.time_ms > settled_ms:
                kept.append(message)
            elif image and last_image:
                raise HarnessError(
                    f"In {self._path}, {last.name} and {message.name} are shown at the same time. "
                    "A showing must have one image, so give pictures of the whole screen, and "
                    "name the variable that has their names with --columns image=VARIABLE."
                )
            elif image:
                kept[-1] = message
        return kept


def _variables_where(trials: Sequence[Trial], accepts: Callable[[str], bool]) -> list[str]:
    """Return the names of the variables that have an accepted value in some trial."""
    pairs = dict.fromkeys(pair for trial in trials for pair in trial.variables.items())
    return list(dict.fromkeys(name for name, value in pairs if accepts(value)))


def _timed(trial: Trial, message: ImageMessage, next_ms: float) -> list[tuple[ImageMessage, float]]:
    """Return an image's message, timed at its onset, and its end. `next_ms` is the latest end.

    The list is empty if nothing was recorded while the image was shown.
    """
    earliest_ms, latest_ms = message.time_ms - SAME_FRAME_MS, next_ms - SAME_FRAME_MS
    onsets = [time for time in trial.onsets_ms if earliest_ms <= time < latest_ms]
    # If the screen changed only once after the image was announced, the image appeared then.
    is_announced = not any(start < message.time_ms < end for start, end in trial.recordings)
    if not onsets and is_announced and len(trial.redraws_ms) == 1:
        onsets = [time for time in trial.redraws_ms if earliest_ms <= time < latest_ms]
    start_ms = min(onsets, default=message.time_ms)
    recordings = [period for period in trial.recordings if period[1] > start_ms]
    if not recordings:
        return []
    recorded_from_ms, recorded_until_ms = recordings[0]
    if not onsets and message.time_ms < recorded_from_ms:
        # Nothing says in which of the trial's recordings the image appeared.
        start_ms, recorded_until_ms = recorded_from_ms, recordings[-1][1]
    offsets = [time for time in trial.offsets_ms if time > start_ms + SAME_FRAME_MS]
    end_ms = min(next_ms, recorded_until_ms, *offsets)
    return [(message._replace(time_ms=start_ms), end_ms)] if end_ms > start_ms else []
