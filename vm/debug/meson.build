debug_sources = files(
  'events.c',
  'frame_info.c',
  'layout.c',
  'message.c',
  'names.c',
  'probe.c',
  'probe_code.c',
  'tracer.c',
)
