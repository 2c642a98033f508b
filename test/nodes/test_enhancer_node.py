import signal

import pytest
from bag_samples import video_packets
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from samples import frame, gap, image, jpeg_image
from sensor_msgs.msg import CompressedImage

from uie_ros import Enhancer, UieError, parameters
from uie_ros.messages import topics
from uie_ros.messages.images import picture_of


def test_a_1080p_frame_comes_back_in_each_encoding_with_its_header(rig):
    node = rig.start("enhancer_node")
    results = rig.listen("camera/image_enhanced")
    camera = rig.offer("camera/image_raw")
    rgb = frame(size=(1920, 1080))
    for message, meant in [
        (image(rgb, 10), rgb),
        (image(rgb[..., ::-1], 20, encoding="bgr8"), rgb),
        (image(rgb[..., 1], 30), rgb[..., [1, 1, 1]]),
    ]:
        result = rig.ask(camera, message, results)
        assert (result.header, result.encoding) == (message.header, "rgb8")
        assert gap(picture_of(result), Enhancer()(meant)) <= 1
    node.process.send_signal(signal.SIGINT)
    assert node.process.wait(20) == 0
    assert "Traceback" not in node.log.read_text()


def test_compressed_frames_on_a_remapped_topic_come_back_beside_it(rig):
    rig.start("enhancer_node", "camera/image_raw:=front/image_raw")
    results = rig.listen("front/image_enhanced/compressed", CompressedImage)
    camera = rig.offer("front/image_raw/compressed", CompressedImage)
    message = jpeg_image(frame(), 95, header=image(frame()).header)
    result = rig.ask(camera, message, results)
    assert result.header == message.header
    assert abs(picture_of(result).astype(int) - Enhancer()(picture_of(message))).mean() < 5


def test_a_stereo_pair_and_a_chosen_topic_get_outputs_of_their_own(rig):
    rig.start("enhancer_node", "camera/image_raw:=stereo/left_image")
    rig.start("enhancer_node", "camera/image_raw:=stereo/right_image", "__node:=right")
    chosen = ("camera/image_raw:=aft", "camera/image_enhanced:=camera/image_enhanced")
    rig.start("enhancer_node", *chosen, "__node:=aft")
    outputs = ["camera/image_enhanced", "aft_preview/compressed"]
    for side in ("left", "right"):
        outputs += [f"stereo/{side}_image_enhanced", f"stereo/{side}_image_preview/compressed"]
    rig.until(lambda: all(rig.node.count_publishers(topic) == 1 for topic in outputs))


def test_no_two_cameras_share_an_output():
    leaves = ["image", "image_raw", "image_color", "image_rect_color", "raw", "left_image", "left"]
    leaves += ["left_image_raw", "image_raw_raw", "image_enhanced", "enhanced_image", "image/raw"]
    cameras = [f"{parent}/{leaf}" for parent in ("", "/stereo") for leaf in leaves]
    kinds = (topics.ENHANCED, topics.CAMERA_PREVIEW)
    outputs = {topics.enhanced_beside(camera, kind) for camera in cameras for kind in kinds}
    assert len(outputs) == 2 * len(cameras)
    assert {"/left_enhanced", "/stereo/image_enhanced", "/image_preview/compressed"} <= outputs


def test_stills_do_not_evict_waiting_video_packets(rig):
    pictures = [frame(size=(640, 480))] * 40
    rig.start("enhancer_node")
    results = rig.listen("camera/image_enhanced")
    camera = rig.offer("camera/image_raw/compressed", CompressedImage)
    still = jpeg_image(frame(size=(64, 48)), 90)
    for index, data in video_packets(pictures, tune="zerolatency", g="250"):
        header = image(pictures[0], index + 1).header
        camera.publish(CompressedImage(header=header, format="h264", data=data))
        if index == 30:
            camera.publish(still)
    rig.until(lambda: results and results[-1].header == header)
    rig.until(lambda: rig.health()["processed"] == rig.health()["received"] == "41")


def test_a_silent_raw_topic_does_not_hide_the_compressed_one(rig):
    rig.start("enhancer_node")
    results = rig.listen("camera/image_enhanced")
    rig.offer("camera/image_raw")
    camera = rig.offer("camera/image_raw/compressed", CompressedImage)
    assert rig.ask(camera, jpeg_image(frame(), 90), results).width == 640


def test_the_subscription_follows_each_publishers_reliability(rig):
    rig.start("enhancer_node")
    results = rig.listen("camera/image_enhanced")
    for reliability in (ReliabilityPolicy.BEST_EFFORT, ReliabilityPolicy.RELIABLE):
        camera = rig.offer("camera/image_raw", reliability=reliability)

        def followed(topic=camera.topic_name, wanted=reliability):
            readers = rig.node.get_subscriptions_info_by_topic(topic)
            return [reader.qos_profile.reliability for reader in readers] == [wanted]

        rig.until(lambda camera=camera: followed() and camera.get_subscription_count())
        assert rig.ask(camera, image(frame(size=(64, 48))), results).width == 64
        rig.node.destroy_publisher(camera)


def test_bad_frames_are_dropped_counted_and_logged_once(rig):
    node = rig.start("enhancer_node")
    results = rig.listen("camera/image_enhanced")
    camera = rig.offer("camera/image_raw")
    small = frame(size=(64, 48))
    for count, changes in enumerate([{"height": 50}, {"height": 51}, {"encoding": "32FC1"}], 1):
        camera.publish(image(small, **changes))
        rig.until(lambda count=count: rig.health()["dropped"] == str(count))
    assert rig.ask(camera, image(small), results).height == 48
    log = node.log.read_text()
    assert (log.count("bytes do not make"), log.count("'32FC1'"), len(results)) == (1, 1, 1)


def test_strength_and_contrast_change_live_and_within_their_ranges(rig):
    rig.start("enhancer_node", strength=0)
    results = rig.listen("camera/image_enhanced")
    camera = rig.offer("camera/image_raw")
    assert gap(picture_of(rig.ask(camera, image(frame()), results)), frame()) == 0
    changes = [
        ("strength", 0.8),
        ("contrast", 1),
        ("strength", 2.0),
        ("contrast", 7),
        ("model", "x"),
    ]
    messages = [Parameter(name, value=value).to_parameter_msg() for name, value in changes]
    replies = rig.call(SetParameters, "enhancer_node/set_parameters", parameters=messages).results
    assert [reply.successful for reply in replies] == [True, True, False, False, False]
    result = picture_of(rig.ask(camera, image(frame(), 9), results))
    assert gap(result, Enhancer(strength=0.8, contrast=1)(frame())) <= 1
    names = [parameter.name for parameter in parameters.NODES["enhancer_node"]]
    described = rig.call(DescribeParameters, "enhancer_node/describe_parameters", names=names)
    assert all(one.description for one in described.descriptors)
    assert described.descriptors[names.index("strength")].floating_point_range[0].to_value == 1


def test_a_wrong_ros_argument_is_a_failure(rig):
    node = rig.start("enhancer_node", "camera/image_raw:=/1bad")
    assert node.process.wait(60) == 1
    assert "1bad" in node.log.read_text()


@pytest.mark.parametrize("settings", [{"model": "nowhere"}, {"strength": 3.0}, {"backend": 1}])
def test_a_wrong_parameter_ends_the_node_with_one_line(rig, settings):
    node = rig.start("enhancer_node", **settings)
    node.process.wait(60)
    with pytest.raises(UieError, match=next(iter(settings))):
        node.has_ended()
    assert len(node.log.read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("name", "transport"),
    [
        ("CompressedImage", "compressed"),
        ("FFMPEGPacket", "ffmpeg"),
        ("CompressedVideo", "foxglove"),
    ],
)
def test_an_h264_camera_that_is_joined_mid_stream(rig, driver_type, name, transport):
    kind, pictures = driver_type(name), [frame(size=(160, 120))] * 12
    rig.start("enhancer_node")
    results = rig.listen("camera/image_enhanced")
    camera = rig.offer(f"camera/image_raw/{transport}", kind)
    for index, data in video_packets(pictures, tune="zerolatency", g="6")[2:]:
        header = image(pictures[0], 2 * index).header
        fields = {
            "compressed": {"header": header, "format": "h264"},
            "ffmpeg": {"header": header, "encoding": "libx264"},
            "foxglove": {"timestamp": header.stamp, "frame_id": "bow", "format": "h264"},
        }
        camera.publish(kind(data=data, **fields[transport]))
    rig.until(lambda: results and results[-1].header == header)
    assert results[0].header.stamp.sec >= 12
    assert abs(picture_of(results[-1]).astype(int) - Enhancer()(pictures[0])).mean() < 8
