"""From a torch module to a bundle whose ONNX has been checked against it."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import nn

from uie_ros.io.drafts import staged
from uie_ros.runtime import bundle
from uie_ros.runtime.backends import check_probe
from uie_ros.runtime.bundle import Arrays, ShapeRange
from uie_ros.runtime.cpu import CpuRunner

OPSET = 17  # the newest that every TensorRT from 10.3 reads


def write_bundle(
    folder: Path,
    network: nn.Module,
    probe: Arrays,
    shape_ranges: dict[str, ShapeRange],
    card: dict[str, Any],
) -> None:
    inputs = tuple(torch.from_numpy(values) for values in probe.values())
    varying = {
        name: {
            axis: f"{name}_{axis}"
            for axis, (low, high) in enumerate(zip(smallest, largest, strict=True))
            if low != high
        }
        for name, (smallest, _, largest) in shape_ranges.items()
    }
    with staged(folder) as draft, torch.no_grad():
        draft.mkdir()
        # The tracing exporter writes opset 17 and no source paths; torch warns of its age.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.onnx.export(
                network.eval(),
                inputs,
                str(draft / bundle.GRAPH),
                input_names=list(probe),
                output_names=[bundle.OUTPUT],
                dynamic_axes=varying,
                opset_version=OPSET,
                dynamo=False,
            )
        weights = {name: value.contiguous() for name, value in network.state_dict().items()}
        (draft / bundle.WEIGHTS).write_bytes(save(weights))
        arrays: dict[str, Any] = probe | {bundle.OUTPUT: network(*inputs).numpy()}
        np.savez_compressed(draft / bundle.PROBE, **arrays)
        digests = {path.name: bundle.digest_of(path) for path in sorted(draft.iterdir())}
        whole = {"format": bundle.FORMAT, **card, "shapes": shape_ranges, "sha256": digests}
        (draft / bundle.CARD).write_text(json.dumps(whole, indent=1) + "\n")
        written = bundle.open_bundle(draft)
        check_probe(CpuRunner(written), written)
