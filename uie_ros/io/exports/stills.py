"""A camera's frames as photographs that say when and where they were taken."""

from datetime import datetime, timezone
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import ExifTags, Image

from uie_ros.io.drafts import staged
from uie_ros.io.exports.tables import FIRST_DATE_S
from uie_ros.messages.images import Frame

Tag, Gps = ExifTags.Base, ExifTags.GPS
QUALITY = 95


def date_of(frame: Frame) -> datetime | None:
    """By its stamp; or by the recorder's clock, where the camera's counts from its own start."""
    dated = (one for one in (frame.stamp_s or 0, frame.time_ns / 1e9) if one > FIRST_DATE_S)
    return next((datetime.fromtimestamp(one, timezone.utc) for one in dated), None)


def write_still(path: Path, frame: Frame, place: dict[str, float]) -> None:
    """As JPEG. EXIF has no tags for a place in a local frame, so that goes in the description."""
    tags = Image.Exif()
    if date := date_of(frame):
        tags[Tag.DateTime] = clock = f"{date:%Y:%m:%d %H:%M:%S}"
        tags[ExifTags.IFD.Exif] = {
            Tag.DateTimeOriginal: clock,
            Tag.SubsecTimeOriginal: f"{date:%f}",
            Tag.OffsetTimeOriginal: "+00:00",
        }
    if "latitude" in place:
        tags[ExifTags.IFD.GPSInfo] = _gps(**place)
    if "east_m" in place:
        tags[Tag.ImageDescription] = " ".join(f"{k}={v:.3f}" for k, v in place.items() if "_" in k)
    Image.fromarray(frame.picture).save(data := BytesIO(), "JPEG", quality=QUALITY, exif=tags)
    with staged(path) as draft:
        draft.write_bytes(data.getbuffer())


def _gps(latitude: float, longitude: float, **others: float) -> dict[int, Any]:
    tags: dict[int, Any] = {
        Gps.GPSVersionID: bytes([2, 3, 0, 0]),
        Gps.GPSLatitudeRef: "NS"[latitude < 0],
        Gps.GPSLatitude: _sexagesimal(latitude),
        Gps.GPSLongitudeRef: "EW"[longitude < 0],
        Gps.GPSLongitude: _sexagesimal(longitude),
    }
    if (altitude_m := others.get("altitude_m")) is not None:
        tags |= {Gps.GPSAltitudeRef: bytes([altitude_m < 0]), Gps.GPSAltitude: abs(altitude_m)}
    return tags


def _sexagesimal(angle: float) -> tuple[float, float, float]:
    minutes, seconds = divmod(round(abs(angle) * 3600, 5), 60)
    return (*divmod(minutes, 60), round(seconds, 5))
