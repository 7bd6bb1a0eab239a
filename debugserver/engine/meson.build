engine_sources = files('code.c', 'heap.c', 'word_map.c')
native_engine_sources = files('native.c')
hook_engine_sources = files(
  'hook/alarm.c',
  'hook/allocator.c',
  'hook/coroutines.c',
  'hook/engine.c',
  'hook/events.c',
  'hook/functions.c',
  'hook/hooks.c',
  'hook/luajit.c',
  'hook/spare_blocks.c',
  'hook/tracker.c',
  'hook/tripwire.c',
  'hook/unsupported.c',
)
