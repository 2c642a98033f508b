"""The columns of the tables."""

from typing import NamedTuple


class Measure(NamedTuple):
    label: str
    better: int  # 1 if higher is, -1 if lower is, 0 if neither
    digits: int
    meaning: str
    is_main: bool = True  # the others are only in the CSV and the JSON

    def text(self, value: float | None) -> str:
        return "" if value is None else f"{value:.{self.digits}f}"


MEASURES = {
    "psnr": Measure("PSNR", 1, 2, "closeness to the reference, in dB"),
    "ssim": Measure("SSIM", 1, 3, "likeness of structure to the reference; 1 is the same"),
    "uiqm": Measure("UIQM", 1, 3, "colourfulness, sharpness and contrast together"),
    "uicm": Measure("UICM", 1, 3, "colourfulness", is_main=False),
    "uism": Measure("UISM", 1, 3, "sharpness", is_main=False),
    "uiconm": Measure("UIConM", 1, 3, "contrast", is_main=False),
    "uciqe": Measure("UCIQE", 1, 3, "chroma, saturation and contrast together"),
    "entropy": Measure("entropy", 1, 2, "bits of grey level in use, of 8"),
    "niqe": Measure("NIQE", -1, 2, "distance from natural photographs"),
    "matches": Measure("matches", 1, 0, "features followed from the frame before"),
    "flicker": Measure("flicker", -1, 2, "jumps of the mean colour, in grey levels"),
    "kappa": Measure("kappa", 1, 3, "agreement with the true labels beyond chance"),
    "accuracy": Measure("accuracy", 1, 3, "share of pixels with the true label"),
    "highlight_iou": Measure("highlight IoU", 1, 3, "overlap with the true highlights"),
    "shadow_iou": Measure("shadow IoU", 1, 3, "overlap with the true shadows"),
    "highlight_percent": Measure("highlight %", 0, 2, "share of pixels labelled highlight"),
    "shadow_percent": Measure("shadow %", 0, 2, "share of pixels labelled shadow"),
    "ms": Measure("ms", -1, 2, "time of one whole call, on this machine"),
}
