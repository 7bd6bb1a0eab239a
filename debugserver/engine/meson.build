engine_sources = files('code.c')
native_engine_sources = files('native.c')
hook_engine_sources = files(
  'hook/alarm.c',
  'hook/allocator.c',
  'hook/coroutines.c',
  'hook/engine.c',
  'hook/events.c',
  'hook/functions.c',
  'hook/heap.c',
  'hook/hooks.c',
  'hook/luajit.c',
  'hook/tracker.c',
  'hook/unsupported.c',
  'hook/word_map.c',
)
