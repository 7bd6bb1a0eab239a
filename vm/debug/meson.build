debug_sources = files(
  'events.c',
  'frame_info.c',
  'frozen.c',
  'layout.c',
  'message.c',
  'names.c',
  'probe.c',
  'probe_code.c',
  'sizes.c',
  'tracer.c',
)
