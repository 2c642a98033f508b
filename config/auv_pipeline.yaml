# The defaults. Copy this file, change it, and pass it as params_file:=my.yaml.
# A launch argument that you give wins over the file. /**/ matches any namespace.

/**/enhancer_node:
  ros__parameters:
    model: realtime   # a shipped name, or a bundle's folder
    backend: auto     # auto, tensorrt, cuda or cpu; a named one never falls back
    strength: 1.0     # 0 is the input, 1 the full result; changes live
    contrast: 0.0     # 0 is the model's own look, 1 a full stretch; changes live
    native: false     # run a GAN on every pixel; far slower
    threads: 0        # the most CPU threads to use; 0 means one a core
    jpeg_quality: 90  # of image_enhanced/compressed; changes live

/**/sonar_node:
  ros__parameters:
    method: fcn
    model: sonar_fcn  # a shipped name, or a bundle's folder
    backend: auto
    layout: auto      # the nadir: both (middle), port (right), starboard (left), tile (none)
    threads: 0
    queue: 100        # waterfalls that may wait; past it the oldest is dropped and counted

/**/replay_node:
  ros__parameters:
    kind: auto        # camera or sonar; auto takes grey stills for sonar
    rate: 1.0         # 1 is real time
    loop: false
    subscribers: 1    # to wait for before the first picture, not counting RViz
    still_hz: 5.0     # pictures a second, from a folder
