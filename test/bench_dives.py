"""`python test/bench_dives.py [raw|jpeg|metrics] [FRAMES]`: the times in the manual.

It writes 1080p bags to the temporary folder: 19 MB a raw frame.
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Writer


def copy_with_codecs(source, output):
    """The baseline: read, decode, encode and write, with rosbags and OpenCV."""
    with AnyReader([source]) as reader, Writer(output, version=8) as writer:
        store, kind = reader.typestore, reader.connections[0].msgtype
        old, new = (writer.add_connection(name, kind, typestore=store) for name in ("/a", "/b"))
        for _, time_ns, data in reader.messages():
            writer.write(old, time_ns, data)
            message = reader.deserialize(data, kind)
            if hasattr(message, "format"):
                picture = cv2.imdecode(message.data, cv2.IMREAD_COLOR)
                message.data = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
            else:
                message.data = message.data.copy()
            writer.write(new, time_ns, store.serialize_cdr(message, kind))


def run_one(which, source, output):
    """In a process of its own, so that the peak memory is its own."""
    work = copy_with_codecs
    if which == "process":
        from uie_ros import Enhancer
        from uie_ros.offline.process import process_recording as work

        Enhancer().warm_up()
    started = time.perf_counter()
    work(Path(source), Path(output))
    peak_kb = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    print(f"{time.perf_counter() - started:.2f} s once loaded, {int(peak_kb) // 1024} MB", end="")


def bench_bag(kind, frames):
    from bag_samples import ROS2, packed, raw, scene

    pictures = [(raw if kind == "raw" else packed)(scene(n, (1920, 1080))) for n in range(5)]
    with tempfile.TemporaryDirectory() as scratch:
        with Writer(source := Path(scratch, "in"), version=8) as writer:
            type_name = pictures[0].__msgtype__
            camera = writer.add_connection("/cam/image_raw", type_name, typestore=ROS2)
            for index in range(frames):
                stamp = pictures[index % 5].header.stamp
                stamp.sec, stamp.nanosec = divmod(time_ns := index * 10**9 // 30, 10**9)
                writer.write(camera, time_ns, ROS2.serialize_cdr(pictures[index % 5], type_name))
        for which in ("baseline", "process"):
            with tempfile.TemporaryDirectory() as folder:
                print(f"{frames} {kind} frames, {which}: ", end="", flush=True)
                started = time.perf_counter()
                subprocess.run(
                    [sys.executable, __file__, which, source, f"{folder}/out"], check=True
                )
                print(f"; {time.perf_counter() - started:.2f} s in all")


def bench_metrics():
    from bag_samples import scene
    from metrics.test_metrics import plain_uiqm

    from uie_ros import metrics

    first, second = (scene(index, (1920, 1080)) for index in range(2))
    single = (plain_uiqm, metrics.uiqm, metrics.uciqe, metrics.entropy)
    paired = (metrics.psnr, metrics.ssim, metrics.feature_matches)
    for measure in single + paired:
        times = []
        for _ in range(5):
            started = time.perf_counter()
            measure(*(first, second)[: 1 + (measure in paired)])
            times.append(time.perf_counter() - started)
        print(f"{measure.__name__}: {1000 * np.median(times):.1f} ms")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["baseline" | "process", _, _]:
            run_one(*sys.argv[1:])
        case ["raw" | "jpeg" as kind, frames]:
            bench_bag(kind, int(frames))
        case _:
            bench_metrics()
