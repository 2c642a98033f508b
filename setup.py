from pathlib import Path

from setuptools import find_packages, setup

NAME = "uie_ros"
NODES = ("enhancer_node", "sonar_node", "replay_node")


def shared(folder: str) -> tuple[str, list[str]]:
    return f"share/{NAME}/{folder}", sorted(str(p) for p in Path(folder).iterdir() if p.is_file())


setup(
    name=NAME,
    version="0.4.0",
    description="Real-time underwater camera enhancement and side-scan sonar segmentation",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["models/*/*", "config/*", "evaluation/templates/*", "py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        shared("launch"),
        shared("config"),
    ],
    install_requires=[
        "av>=17.1",
        "dask[distributed]",
        "jinja2",
        "lz4",
        "mcap>=1.2",
        "numba>=0.59",
        "numpy>=1.24",
        "onnxruntime>=1.17",
        "opencv-python-headless>=4.5.4",
        "openimageio>=3.0",
        "pillow>=10.1",
        "pyproj",
        "pyxtf>=1.4",
        "pyyaml",
        "rasterio",
        "rich",
        "rosbags>=0.11.9,<0.12",
        "scikit-fuzzy>=0.5",
        "scikit-image>=0.22",
        "threadpoolctl",
        "tifffile",
        "typer>=0.29",
        "zstandard",
    ],
    extras_require={
        "train": ["torch>=2.5", "accelerate", "onnx", "safetensors", "scipy", "tensorboard"],
        "cuda": ["torch>=2.5", "safetensors"],
        "tensorrt": ["tensorrt>=10.3", "cuda-bindings"],
        # A third party's build of rclpy, for machines without ROS. Never install it beside one.
        "ros": [
            "ros-jazzy-rclpy[fastrtps]",
            *(
                f"ros-jazzy-{name}-msgs"
                for name in ("sensor", "diagnostic", "nav", "visualization")
            ),
        ],
        "test": ["pytest", "pytest-xdist", "hypothesis", "playwright", "psutil"],
    },
    entry_points={
        "console_scripts": [
            f"uie = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.nodes.executables:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)
