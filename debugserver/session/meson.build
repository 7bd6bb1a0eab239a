session_sources = files(
  'client.c',
  'dispatch.c',
  'lifecycle.c',
  'output.c',
  'request_table.c',
  'session.c',
  'stack.c',
  'stop.c',
  'stop_timer.c',
  'target.c',
)
