"""Each parameter, declared once. The nodes, the commands and the classes all read it here."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Generic, TypeVar

from uie_ros.errors import InputError

Value = TypeVar("Value", bool, int, float, str)

MOST_PIXELS = 2**27  # in a frame or a waterfall: four 8K frames
MOST_SAMPLES = 2**17  # on one side of a ping
LONGEST_PAUSE_S = 30.0  # that is played: a clock that was set mid-dive leaves one of years


@dataclass(frozen=True)
class Parameter(Generic[Value]):
    name: str
    default: Value
    help: str
    bounds: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # may change while a node runs
    alias: str = ""  # for launch and the commands, where its name is another node's too

    @property
    def key(self) -> str:
        return self.alias or self.name

    def check(self, value: Any) -> Value:
        """The value, as this parameter's type. A whole number will do for a float."""
        kind: Any = type(self.default)
        accepted: Any = {float: Real, int: Integral}.get(kind, kind)
        if (
            not isinstance(value, accepted)
            or isinstance(value, bool) != (kind is bool)
            or (self.bounds and not self.bounds[0] <= value <= self.bounds[1])
            or (self.choices and value not in self.choices)
        ):
            raise InputError(f"{self.name} must be {self.allowed}, not {value!r}")
        return kind(value)

    @property
    def allowed(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        if self.bounds:
            number = "a whole number" if isinstance(self.default, int) else "a number"
            return f"{number} from {self.bounds[0]:g} to {self.bounds[1]:g}"
        return "true or false" if isinstance(self.default, bool) else "text"


class TextList(Parameter[str]):
    """One text or several; always read as a list."""

    def check(self, value: Any) -> Any:
        values = value if isinstance(value, list) else [value]
        return [one for one in values if Parameter.check(self, one)]


def _choice(name: str, choices: tuple[str, ...], help: str) -> Parameter[str]:
    """The first is the default."""
    return Parameter(name, choices[0], help, choices=choices)


def not_among(name: str, known: Collection[str]) -> str:
    """The end of a message that refuses a name."""
    if alike := get_close_matches(name, known, 1):
        return f"'{name}': did you mean {alike[0]}?"
    return f"'{name}': choose from {', '.join(known)}"


BACKEND = _choice(
    "backend",
    ("auto", "tensorrt", "cuda", "cpu"),
    "Where the model runs. auto takes the first that works of tensorrt, cuda and cpu.",
)
THREADS = Parameter("threads", 0, "The most CPU threads to use; 0 means one a core.", (0, 256))

MODEL = Parameter(
    "model", "realtime", "realtime, attention_gan, bcgan, lowlight_gan, or the path of a bundle."
)
STRENGTH = Parameter(
    "strength", 1.0, "Blends from the input (0) to the result (1).", (0, 1), live=True
)
CONTRAST = Parameter(
    "contrast",
    0.0,
    "From the model's own look (0) to a full, noise-safe stretch of each channel (1).",
    (0, 1),
    live=True,
)
NATIVE = Parameter(
    "native", False, "Run a GAN on every pixel, which is far slower than on a reduced frame."
)
JPEG_QUALITY = Parameter(
    "jpeg_quality", 90, "Quality of the enhanced /compressed topic.", (1, 100), live=True
)
PREVIEW = PREVIEW_HZ, PREVIEW_WIDTH, PREVIEW_QUALITY, PREVIEW_KBIT_S = (
    Parameter("preview_hz", 5.0, "The most previews a second; 0 sends none.", (0, 60), live=True),
    Parameter("preview_width", 640, "The preview's longer side, at most.", (16, 4096), live=True),
    Parameter("preview_quality", 60, "The preview's JPEG quality.", (1, 100), live=True),
    Parameter(
        "preview_kbit_s", 900.0, "The previews' mean rate stays under this.", (1, 1e5), live=True
    ),
)

SONAR_MODEL = Parameter(
    "model", "sonar_fcn", "A shipped sonar model, or the path of a bundle.", alias="sonar_model"
)
METHOD = _choice(
    "method",
    ("fcn", "per_image", "fcm", "mrf"),
    "How the waterfall is segmented. All but fcn are for comparison.",
)
LAYOUT = _choice(
    "layout",
    ("auto", "both", "port", "starboard", "tile"),
    "Where the nadir is: in the middle (both), on the right (port), on the left (starboard) or "
    "nowhere (tile). auto takes both on clear evidence, else tile.",
)
SCALE = _choice(
    "scale",
    ("auto", "linear", "db"),
    "Whether samples are linear or logarithmic. auto tells by their speckle.",
)
RANGE_M = Parameter(
    "range_m", 0.0, "A side's slant range, for pings that do not tell it; 0 if unknown.", (0, 20000)
)
RESENT = Parameter(
    "resent", False, "Each image is the whole waterfall again, with its newest ping on top."
)
AXES = _choice(
    "axes",
    ("auto", "enu", "ned"),
    "The convention of odom and imu. auto takes ned if the frame's name ends so, else enu.",
)
MOUNT_FORWARD_M = Parameter(
    "mount_forward_m",
    0.0,
    "How far the transducer is ahead of the point that the navigation reports.",
    (-5000, 5000),
)
MOUNT_STARBOARD_M = Parameter(
    "mount_starboard_m", 0.0, "How far it is to starboard of that point.", (-500, 500)
)
MOUNT_YAW_DEG = Parameter(
    "mount_yaw_deg", 0.0, "How far it is turned to starboard from the bow.", (-180, 180)
)
MOUNTING = (MOUNT_FORWARD_M, MOUNT_STARBOARD_M, MOUNT_YAW_DEG)
QUEUE = Parameter("queue", 100, "Waterfalls that may wait; past it the oldest goes.", (1, 10000))

SOURCE = TextList(
    "source",
    "",
    "The bag, video, XTF file, picture or folder to play, or a list of them.",
    alias="replay",
)
KIND = _choice(
    "kind",
    ("auto", "camera", "sonar"),
    "Which input to take. auto takes both from a bag, grey stills for sonar, and else camera.",
)
RATE = Parameter("rate", 1.0, "Playback speed; 1 is real time.", (0.01, 100))
LOOP = Parameter("loop", False, "Start again at the end.", live=True)
SUBSCRIBERS = Parameter("subscribers", 1, "Subscribers to wait for, not counting RViz.", (0, 100))
STILL_HZ = Parameter("still_hz", 5.0, "Pictures a second, from a folder.", (0.01, 1000))
CLOCK = Parameter(
    "clock", True, "Publish the recording's time on /clock, unless another node does."
)
BAG_CAMERA = TextList("bag_camera", "", "A bag's camera topic. Empty: all that are found.")
BAG_SONAR = TextList(
    "bag_sonar",
    "",
    "A bag's side-scan topic, or INPUT=TOPIC such as odom=/ekf. Empty: those found.",
)
MSGS = TextList("msgs", "", "A folder of .msg files that a bag lacks.")
CRS = Parameter("crs", "", "The projection of positions in metres, such as EPSG:32619.")
FPS = Parameter("fps", 0.0, "Take a folder's pictures as a video of this rate.", (0, 1000))

STORAGE = _choice(
    "storage",
    ("sqlite3", "mcap"),
    "The output's format. Humble needs a plugin for mcap; Foxglove needs mcap for custom types.",
)

CAMERA_STAGE = (MODEL, BACKEND, STRENGTH, CONTRAST, NATIVE)
SONAR_READING = (LAYOUT, SCALE, RANGE_M, RESENT)
SONAR_STAGE = (METHOD, SONAR_MODEL, BACKEND, *SONAR_READING, AXES, *MOUNTING)
BAG_OUTPUT = (JPEG_QUALITY, STORAGE)
NODES: dict[str, tuple[Parameter[Any], ...]] = {
    "enhancer_node": (*CAMERA_STAGE, THREADS, JPEG_QUALITY, *PREVIEW),
    "sonar_node": (*SONAR_STAGE, THREADS, QUEUE, *PREVIEW),
    "replay_node": (SOURCE, KIND, RATE, LOOP, SUBSCRIBERS, STILL_HZ, CLOCK, BAG_CAMERA, BAG_SONAR),
}
BY_KEY = {one.key: one for one in [*globals().values()] if isinstance(one, Parameter)}


class Settings:
    """Checked values for any of the parameters. The others have their defaults."""

    def __init__(self, **given: Any) -> None:
        self._values = {key: one.check(one.default) for key, one in BY_KEY.items()}
        self._defaults, self._read = dict(self._values), set[str]()
        self.update(given)

    def __getitem__(self, parameter: Parameter[Any]) -> Any:
        self._read.add(parameter.key)
        return self._values[parameter.key]

    def update(self, given: Mapping[str, Any]) -> None:
        self._values |= {key: BY_KEY[key].check(value) for key, value in given.items()}

    def changed(self, **given: Any) -> "Settings":
        copy = Settings(**self._values | given)
        copy._read = self._read
        return copy

    def changes(self) -> dict[str, Any]:
        """The values that are not the defaults."""
        return {key: value for key, value in self._values.items() if value != self._defaults[key]}

    def unused(self) -> list[str]:
        """Those changes that nothing has asked for."""
        return [key for key in self.changes() if key not in self._read]
