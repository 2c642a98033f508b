"""A model bundle: a folder with a graph, its weights, a probe and a card."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from uie_ros.errors import BundleError
from uie_ros.parameters import MODEL

FORMAT = 1
SHIPPED = Path(__file__).parent.parent / "models"
CARD = "card.json"
GRAPH = "model.onnx"
WEIGHTS = "weights.safetensors"
PROBE = "probe.npz"
OUTPUT = "output"  # the name of every graph's one output
PASS = "apply_grid"  # the bundle that holds the camera's full-size pass

Arrays = dict[str, NDArray[Any]]
ShapeRange = list[list[int]]  # smallest, usual, largest


def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass(frozen=True)
class Bundle:
    folder: Path
    kind: str  # camera, sonar or pass
    network: str
    network_settings: dict[str, Any]
    shape_ranges: dict[str, ShapeRange]  # of the inputs whose shape varies
    digests: dict[str, str]

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def digest(self) -> str:
        return self.digests[GRAPH]

    def probe(self) -> tuple[Arrays, NDArray[Any]]:
        """Sample inputs, and what a CPU made of them when the bundle was written."""
        with np.load(self.folder / PROBE) as stored:
            inputs = dict(stored)
        return inputs, inputs.pop(OUTPUT)


def shipped_names() -> list[str]:
    return sorted(card.parent.name for card in SHIPPED.glob(f"*/{CARD}"))


def shipped_cameras() -> list[str]:
    """The default first."""
    names = [name for name in shipped_names() if open_bundle(name).kind == "camera"]
    return sorted(names, key=lambda name: name != MODEL.default)


def open_bundle(model: str | Path, kind: str | None = None) -> Bundle:
    """Find a bundle by a shipped name or by its path, and check that it is whole."""
    names = shipped_names()
    folder = SHIPPED / model if model in names else Path(model).expanduser().absolute()
    if not (folder / CARD).is_file():
        choices = ", ".join(name for name in names if name != PASS)
        raise BundleError(f"no model '{model}': give one of {choices}, or a folder with a {CARD}")
    try:
        bundle = _read(folder)
    except (OSError, ValueError, KeyError, TypeError) as error:
        prefixes = {KeyError: f"{CARD} lacks ", json.JSONDecodeError: f"{CARD}: "}
        cause = f"{prefixes.get(type(error), '')}{error}"
        raise BundleError(
            f"the bundle {folder} is damaged ({cause}): copy it again, or retrain it"
        ) from error
    if kind not in (None, bundle.kind):
        raise BundleError(f"'{model}' is a {bundle.kind} model: give a {kind} model here")
    return bundle


def _read(folder: Path) -> Bundle:
    card = json.loads((folder / CARD).read_bytes())
    if card["format"] > FORMAT:
        raise BundleError(f"the bundle {folder} has format {card['format']}: upgrade uie_ros")
    for name in (GRAPH, WEIGHTS, PROBE):
        if digest_of(folder / name) != card["sha256"][name]:
            raise ValueError(f"{name} does not match its checksum")
    network = card["network"]
    return Bundle(
        folder, card["kind"], network["name"], network["settings"], card["shapes"], card["sha256"]
    )
