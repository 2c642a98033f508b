import pytest
from samples import frame, gap, image

from uie_ros import Enhancer
from uie_ros.messages.images import picture_of


@pytest.mark.parametrize(
    ("model", "native"), [("attention_gan", False), ("bcgan", True), ("lowlight_gan", False)]
)
def test_the_node_gives_what_the_enhancer_gives(rig, model, native):
    rig.start("enhancer_node", model=model, native=native)
    results = rig.listen("camera/image_enhanced")
    result = rig.ask(rig.offer("camera/image_raw"), image(frame("green")), results)
    assert gap(picture_of(result), Enhancer(model, native=native)(frame("green"))) <= 1
