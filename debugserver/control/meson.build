control_sources = files(
  'binding.c',
  'breakpoint.c',
  'breakpoint_requests.c',
  'error_log.c',
  'event.c',
  'exception.c',
  'function_name.c',
  'instructions.c',
  'placement.c',
  'step.c',
  'step_requests.c',
  'trap.c',
)
