# The defaults. Copy this file, change it, and pass it as params_file:=my.yaml.
# Each is a launch argument too, which wins over the file. /**/ matches any namespace.

/**/enhancer_node:
  ros__parameters:
    model: realtime   # a shipped name, or a bundle's folder
    backend: auto     # auto, tensorrt, cuda or cpu; a named one never falls back
    strength: 1.0     # 0 is the input, 1 the full result; changes live
    contrast: 0.0     # 0 is the model's own look, 1 a full stretch; changes live
    native: false     # run a GAN on every pixel; far slower
    threads: 0        # the most CPU threads to use; 0 means one a core
    jpeg_quality: 90  # of image_enhanced/compressed; changes live
    preview_hz: 5.0   # JPEGs for the topside; 0 sends none. These four change live
    preview_width: 640
    preview_quality: 60
    preview_kbit_s: 900.0

/**/sonar_node:
  ros__parameters:
    method: fcn       # or per_image, fcm, mrf, which are for comparison
    model: sonar_fcn  # a shipped name, or a bundle's folder
    backend: auto
    layout: auto      # the nadir: both (middle), port (right), starboard (left), tile (none)
    scale: auto       # linear or db
    range_m: 0.0      # a side's slant range, for pings that do not tell it; 0 if unknown
    resent: false     # true for a source that sends its whole waterfall at every ping
    axes: auto        # of odom and imu: enu or ned; auto goes by the frame's name
    mount_forward_m: 0.0    # the transducer, from the point that the navigation reports
    mount_starboard_m: 0.0
    mount_yaw_deg: 0.0
    threads: 0
    queue: 100        # waterfalls that may wait; past it the oldest is dropped and counted
    preview_hz: 5.0
    preview_width: 640
    preview_quality: 60
    preview_kbit_s: 900.0

/**/replay_node:
  ros__parameters:
    kind: auto        # camera or sonar; auto takes grey stills for sonar
    rate: 1.0         # 1 is real time
    loop: false
    subscribers: 1    # to wait for before the first picture, not counting RViz
    still_hz: 5.0     # pictures a second, from a folder
    clock: true       # publish the recording's time on /clock, unless another node does
